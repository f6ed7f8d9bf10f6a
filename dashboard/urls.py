from django.urls import include, path

from dashboard.server.health import healthz, server_error

handler500 = server_error

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/v1/", include("dashboard.api.urls")),
    path("", include("dashboard.accounts.urls")),
    path("", include("dashboard.pages.urls")),
]
