from django.urls import path

from dashboard.runs import views

urlpatterns = [
    path("", views.index, name="runs"),
    path("runs/<uuid:run_id>", views.detail, name="run"),
    path("runs/<uuid:run_id>/gaps/<int:after>/<int:last>", views.gap, name="run_gap"),
    path("runs/<uuid:run_id>/cards/<int:seq>", views.card_body, name="run_card"),
    path("runs/<uuid:run_id>/cancel", views.cancel, name="run_cancel"),
    path("runs/<uuid:run_id>/delete", views.delete, name="delete_run"),
    path("runs/<uuid:run_id>/messages", views.message, name="run_message"),
    path("runs/<uuid:run_id>/messages/<int:seq>/withdraw", views.withdraw, name="run_withdraw"),
    path("runs/<uuid:run_id>/mode", views.mode, name="run_mode"),
    path("runs/<uuid:run_id>/revoke/<int:standing_id>", views.revoke, name="run_revoke"),
]
