from django.urls import path

from dashboard.administration import views

urlpatterns = [
    path("settings", views.index, name="settings"),
    path("settings/workers", views.workers, name="workers"),
    path("settings/disk", views.disk, name="disk"),
    path("settings/disk/free", views.confirm_free_disk, name="free_disk"),
    path("settings/key", views.save_key, name="save_key"),
    path("settings/secrets", views.save_secret, name="save_secret"),
    path("settings/secrets/<str:name>/delete", views.remove_secret, name="delete_secret"),
    path("settings/secrets/<str:name>/forget", views.forget_secret, name="forget_secret"),
    path("settings/roots", views.allow_root, name="add_root"),
    path("settings/roots/remove", views.disallow_root, name="remove_root"),
]
