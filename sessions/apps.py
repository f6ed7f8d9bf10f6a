from importlib import import_module

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from sessions.base.sqlite_write_lock import take_turns

# These modules listen to `sessions.record.signals`. They can be imported only once models are.
_LISTENERS = (
    "sessions.runs.approvals.lifecycle",
    "sessions.runs.budgets",
    "sessions.workspaces.pushes.judging",
    "sessions.review.denials.grouping",
    "sessions.review.denials.next_actions",
    "sessions.automation.webhooks.outbox",
)


class SessionsConfig(AppConfig):
    name = "sessions"
    # Django's own sessions app has the label "sessions".
    label = "agent_sessions"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(take_turns)
        for module in _LISTENERS:
            import_module(module)
