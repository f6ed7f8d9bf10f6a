from django.urls import URLPattern, URLResolver, include, path

from dashboard.administration import disk_page, workers_page
from dashboard.administration import views as settings
from dashboard.approvals import history_page
from dashboard.approvals import views as approvals
from dashboard.hooks import views as hooks
from dashboard.importing import views as importing
from dashboard.launch import views as launch
from dashboard.overview import views as overview
from dashboard.search import views as search
from dashboard.specs import views as specs

# No name starts with a dash, so "/-/new" leaves room for a hook or spec named "new".
urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("dashboard.runs.urls")),
    path("runs/<uuid:run_id>/", include("dashboard.changes.urls")),
    path("", include("dashboard.tuning.urls")),
    path("", include("dashboard.replays.urls")),
    path("", include("dashboard.schedules.views")),
    path("", include("dashboard.webhooks.views")),
    path("denials/", include("dashboard.denials.urls")),
    path("approvals", approvals.inbox, name="approvals"),
    path("approvals/history", history_page.history, name="approval_history"),
    path("approvals/<uuid:approval_id>/card", approvals.card, name="approval_card"),
    path("approvals/<uuid:approval_id>/answer", approvals.answer, name="approval_answer"),
    path("overview", overview.page, name="overview"),
    path("search", search.page, name="search"),
    path("runs/<uuid:run_id>/find", search.find, name="run_find"),
    path("runs/<uuid:run_id>/find/<int:after>/<int:last>/<int:seq>", search.around),
    path("launch", launch.launch, name="launch"),
    path("tour", launch.tour, name="tour"),
    path("hooks", hooks.index, name="hooks"),
    path("hooks/-/new", hooks.choose_kind, name="hook_kinds"),
    path("hooks/-/new/<str:kind>", hooks.create, name="new_hook"),
    path("hooks/<str:name>", hooks.edit, name="hook"),
    path("hooks/<str:name>/attach", hooks.attach, name="attach_hook"),
    path("hooks/<str:name>/delete", hooks.delete, name="delete_hook"),
    path("specs", specs.index, name="specs"),
    path("specs/-/new", specs.create, name="new_spec"),
    path("specs/<str:name>", specs.edit, name="spec"),
    path("specs/<str:name>/duplicate", specs.create, name="duplicate_spec"),
    path("specs/<str:name>/delete", specs.delete, name="delete_spec"),
    path("import", importing.from_file, name="import"),
    path("import/claude-code", importing.from_claude_code, name="import_claude_code"),
    path("import/apply", importing.apply, name="apply_import"),
    path("settings", settings.index, name="settings"),
    path("settings/workers", workers_page.page, name="workers"),
    path("settings/disk", disk_page.page, name="disk"),
    path("settings/disk/free", disk_page.free, name="free_disk"),
    path("settings/key", settings.save_key, name="save_key"),
    path("settings/secrets", settings.save_secret, name="save_secret"),
    path("settings/secrets/<str:name>/delete", settings.remove_secret, name="delete_secret"),
    path("settings/secrets/<str:name>/forget", settings.forget_secret, name="forget_secret"),
    path("settings/roots", settings.allow_root, name="add_root"),
    path("settings/roots/remove", settings.disallow_root, name="remove_root"),
]
