from django.urls import include, path

from dashboard.server.health import healthz, server_error

handler500 = server_error

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/v1/", include("dashboard.api.urls")),
    path("", include("dashboard.accounts.urls")),
    path("", include("dashboard.runs.urls")),
    path("runs/<uuid:run_id>/", include("dashboard.changes.urls")),
    path("runs/<uuid:run_id>/", include("dashboard.pull_requests.urls")),
    path("", include("dashboard.tuning.urls")),
    path("", include("dashboard.replays.urls")),
    path("", include("dashboard.schedules.urls")),
    path("", include("dashboard.webhooks.urls")),
    path("", include("dashboard.denials.urls")),
    path("", include("dashboard.approvals.urls")),
    path("", include("dashboard.overview.urls")),
    path("", include("dashboard.budgets.urls")),
    path("", include("dashboard.metrics.urls")),
    path("", include("dashboard.search.urls")),
    path("", include("dashboard.launch.urls")),
    path("", include("dashboard.baseline.urls")),
    path("", include("dashboard.hooks.urls")),
    path("", include("dashboard.specs.urls")),
    path("", include("dashboard.terminal.urls")),
    path("", include("dashboard.importing.urls")),
    path("", include("dashboard.audit.urls")),
    path("", include("dashboard.administration.urls")),
]
