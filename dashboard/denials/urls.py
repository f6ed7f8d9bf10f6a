from django.urls import path

from dashboard.denials import views

urlpatterns = [
    path("groups", views.groups, {"observed": False}, name="denial_groups"),
    path("observed", views.groups, {"observed": True}, name="observed_groups"),
    path("groups/<int:group_id>", views.group, name="denial_group"),
    path("groups/<int:group_id>/review", views.review, name="review_group"),
    path("enforce", views.enforce, name="enforce"),
]
