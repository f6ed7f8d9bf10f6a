from django.urls import path

from dashboard.changes import views

urlpatterns = [
    path("changes", views.changes, name="run_changes"),
    path("changes/<int:file_id>", views.diff, name="run_diff"),
    path("files", views.files, name="run_files"),
    path("push-ending", views.await_push, name="run_push_ending"),
    path("ending", views.await_ending, name="run_ending"),
]
