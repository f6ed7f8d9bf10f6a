from django.urls import URLPattern, URLResolver, include, path

from dashboard.pages import approvals, hooks, launch, settings, specs

# No name starts with a dash, so "/-/new" leaves room for a hook or spec named "new".
urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("dashboard.pages.runs.urls")),
    path("runs/<uuid:run_id>/", include("dashboard.pages.changes.urls")),
    path("approvals", approvals.inbox, name="approvals"),
    path("approvals/<uuid:approval_id>/card", approvals.card, name="approval_card"),
    path("approvals/<uuid:approval_id>/answer", approvals.answer, name="approval_answer"),
    path("launch", launch.launch, name="launch"),
    path("tour", launch.tour, name="tour"),
    path("hooks", hooks.index, name="hooks"),
    path("hooks/-/new", hooks.choose_kind, name="hook_kinds"),
    path("hooks/-/new/<str:kind>", hooks.create, name="new_hook"),
    path("hooks/<str:name>", hooks.edit, name="hook"),
    path("hooks/<str:name>/delete", hooks.delete, name="delete_hook"),
    path("specs", specs.index, name="specs"),
    path("specs/-/new", specs.create, name="new_spec"),
    path("specs/<str:name>", specs.edit, name="spec"),
    path("specs/<str:name>/duplicate", specs.create, name="duplicate_spec"),
    path("specs/<str:name>/delete", specs.delete, name="delete_spec"),
    path("settings", settings.index, name="settings"),
    path("settings/key", settings.save_key, name="save_key"),
    path("settings/secrets", settings.save_secret, name="save_secret"),
    path("settings/secrets/<str:name>/delete", settings.remove_secret, name="delete_secret"),
    path("settings/roots", settings.allow_root, name="add_root"),
    path("settings/roots/remove", settings.disallow_root, name="remove_root"),
]
