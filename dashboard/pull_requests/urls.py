from django.urls import path

from dashboard.pull_requests import views

urlpatterns = [
    path("pull-request", views.status, name="run_pull_request"),
    path("review", views.review, name="run_review"),
    path("comments", views.send_comments, name="run_comments"),
]
