from django.urls import path

from dashboard.changes import push_views, views

urlpatterns = [
    path("changes", views.changes, name="run_changes"),
    path("changes/<int:file_id>", views.diff, name="run_diff"),
    path("changes/since-push", push_views.since_push, name="run_since_push"),
    path("resolve-conflicts", push_views.resolve, name="run_resolve_conflicts"),
    path("files", views.files, name="run_files"),
    path("push-ending", views.await_push, name="run_push_ending"),
    path("ending", views.await_ending, name="run_ending"),
]
