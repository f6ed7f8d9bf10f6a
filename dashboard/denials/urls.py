from django.urls import path

from dashboard.denials import views

urlpatterns = [
    path("denials", views.denials, name="denials"),
    path("denials/groups", views.groups, {"observed": False}, name="denial_groups"),
    path("denials/observed", views.groups, {"observed": True}, name="observed_groups"),
    path("denials/groups/<int:group_id>", views.group, name="denial_group"),
    path("denials/groups/<int:group_id>/review", views.review, name="review_group"),
    path("denials/enforce", views.enforce, name="enforce"),
]
