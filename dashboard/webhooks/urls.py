from django.urls import path

from dashboard.webhooks import views

urlpatterns = [
    path("settings/webhooks", views.index, name="webhooks"),
    path("settings/webhooks/-/new", views.create, name="new_webhook"),
    path("settings/webhooks/<str:name>", views.edit, name="webhook"),
    path("settings/webhooks/<str:name>/test", views.send_test, name="test_webhook"),
    path("settings/webhooks/<str:name>/delete", views.delete, name="delete_webhook"),
]
