from django.urls import path

from dashboard.baseline import views

urlpatterns = [path("baseline", views.edit, name="baseline")]
