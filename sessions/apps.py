from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    # Django's own sessions app has the label "sessions".
    label = "agent_sessions"
    default_auto_field = "django.db.models.BigAutoField"
