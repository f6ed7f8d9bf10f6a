from django.urls import path

from dashboard.overview import views

urlpatterns = [
    path("overview", views.page, name="overview"),
]
