from django.urls import path

from dashboard.hooks import bench, views

# No name starts with a dash, so "/-/new" leaves room for one named "new".
urlpatterns = [
    path("hooks", views.index, name="hooks"),
    path("hooks/-/new", views.choose_kind, name="hook_kinds"),
    path("hooks/-/new/<str:kind>", views.create, name="new_hook"),
    path("hooks/-/bench", bench.try_draft, name="hook_bench"),
    path("hooks/<str:name>", views.edit, name="hook"),
    path("hooks/<str:name>/attach", views.attach, name="attach_hook"),
    path("hooks/<str:name>/delete", views.delete, name="delete_hook"),
]
