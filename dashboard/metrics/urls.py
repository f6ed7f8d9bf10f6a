from django.urls import path

from dashboard.metrics import views

urlpatterns = [path("metrics", views.metrics, name="metrics")]
