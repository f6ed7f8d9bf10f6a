from django.urls import path

from dashboard.pages.runs import lists, run

urlpatterns = [
    path("", lists.runs, name="runs"),
    path("runs/<uuid:run_id>", run.page, name="run"),
    path("runs/<uuid:run_id>/gaps/<int:after>/<int:last>", run.gap, name="run_gap"),
    path("runs/<uuid:run_id>/cards/<int:seq>", run.card_body, name="run_card"),
    path("runs/<uuid:run_id>/cancel", run.cancel, name="run_cancel"),
    path("denials", lists.denials, name="denials"),
]
