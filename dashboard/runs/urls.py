from django.urls import path

from dashboard.runs import deletion, lists, run, steering

urlpatterns = [
    path("", lists.runs, name="runs"),
    path("runs/<uuid:run_id>", run.page, name="run"),
    path("runs/<uuid:run_id>/gaps/<int:after>/<int:last>", run.gap, name="run_gap"),
    path("runs/<uuid:run_id>/cards/<int:seq>", run.card_body, name="run_card"),
    path("runs/<uuid:run_id>/cancel", steering.cancel, name="run_cancel"),
    path("runs/<uuid:run_id>/delete", deletion.page, name="delete_run"),
    path("runs/<uuid:run_id>/messages", steering.message, name="run_message"),
    path("runs/<uuid:run_id>/messages/<int:seq>/withdraw", steering.withdraw, name="run_withdraw"),
    path("runs/<uuid:run_id>/mode", steering.mode, name="run_mode"),
    path("runs/<uuid:run_id>/revoke/<int:standing_id>", steering.revoke, name="run_revoke"),
    path("denials", lists.denials, name="denials"),
]
