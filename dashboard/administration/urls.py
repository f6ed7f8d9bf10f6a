from django.urls import path

from dashboard.administration import disk_page, views, workers_page

urlpatterns = [
    path("settings", views.index, name="settings"),
    path("settings/workers", workers_page.page, name="workers"),
    path("settings/disk", disk_page.page, name="disk"),
    path("settings/disk/free", disk_page.free, name="free_disk"),
    path("settings/key", views.save_key, name="save_key"),
    path("settings/secrets", views.save_secret, name="save_secret"),
    path("settings/secrets/<str:name>/delete", views.remove_secret, name="delete_secret"),
    path("settings/secrets/<str:name>/forget", views.forget_secret, name="forget_secret"),
    path("settings/roots", views.allow_root, name="add_root"),
    path("settings/roots/remove", views.disallow_root, name="remove_root"),
]
