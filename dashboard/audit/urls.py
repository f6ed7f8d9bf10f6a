from django.urls import path

from dashboard.audit import views

urlpatterns = [
    path("settings/audit", views.index, name="audit"),
    path("settings/audit.jsonl", views.download, name="audit_download"),
]
