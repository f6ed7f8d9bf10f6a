from django.urls import path

from dashboard.importing import views

urlpatterns = [
    path("import", views.from_file, name="import"),
    path("import/claude-code", views.from_claude_code, name="import_claude_code"),
    path("import/apply", views.apply, name="apply_import"),
]
