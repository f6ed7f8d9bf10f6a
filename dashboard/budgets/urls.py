from django.urls import path

from dashboard.budgets import views

urlpatterns = [
    path("settings/budgets", views.index, name="budgets"),
    path("settings/budgets/<str:username>", views.personal, name="personal_budget"),
]
