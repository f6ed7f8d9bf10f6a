from django.urls import path

from dashboard.approvals import views

urlpatterns = [
    path("approvals", views.inbox, name="approvals"),
    path("approvals/history", views.history, name="approval_history"),
    path("approvals/<uuid:approval_id>/card", views.card, name="approval_card"),
    path("approvals/<uuid:approval_id>/answer", views.answer, name="approval_answer"),
]
