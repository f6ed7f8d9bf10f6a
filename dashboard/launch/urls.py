from django.urls import path

from dashboard.launch import views

urlpatterns = [
    path("launch", views.launch, name="launch"),
    path("launch/issue", views.issue, name="launch_issue"),
    path("tour", views.tour, name="tour"),
]
