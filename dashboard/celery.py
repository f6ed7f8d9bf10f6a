"""The Celery application."""

from celery import Celery

app = Celery("hookboard")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["sessions.worker"])
