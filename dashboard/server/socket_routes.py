from typing import Any, cast

from django.urls import path

from dashboard.approvals.sockets import watch_approvals
from dashboard.runs.sockets import watch_run

websocket_urlpatterns = [
    path("ws/runs/<uuid:run_id>", cast(Any, watch_run)),
    path("ws/approvals", cast(Any, watch_approvals)),
]
