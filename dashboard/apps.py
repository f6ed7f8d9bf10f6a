from importlib import import_module

from django.apps import AppConfig

from dashboard.celery import app as celery_app


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        # Celery's current app is per thread, and views send tasks from any thread.
        celery_app.set_default()
        import_module("dashboard.accounts.sign_in_record")
