from django.urls import path

from dashboard.terminal import views

urlpatterns = [path("device", views.device, name="device")]
