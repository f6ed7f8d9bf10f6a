from django.apps import AppConfig
from django.db.backends.signals import connection_created

from sessions.base.sqlite_write_lock import take_turns


class SessionsConfig(AppConfig):
    name = "sessions"
    # Django's own sessions app has the label "sessions".
    label = "agent_sessions"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(take_turns)
