from django.urls import include, path

from dashboard.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/v1/", include("dashboard.api.urls")),
    path("", include("dashboard.accounts.urls")),
    path("", include("dashboard.pages.urls")),
]
