from django.urls import path

from dashboard.schedules import views

urlpatterns = [
    path("schedules", views.index, name="schedules"),
    path("schedules/-/new", views.create, name="new_schedule"),
    path("schedules/-/next", views.preview, name="schedule_preview"),
    path("schedules/<str:name>", views.edit, name="schedule"),
    path("schedules/<str:name>/switch", views.switch, name="switch_schedule"),
    path("schedules/<str:name>/delete", views.delete, name="delete_schedule"),
]
