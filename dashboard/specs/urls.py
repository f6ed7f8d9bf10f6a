from django.urls import path

from dashboard.specs import views

# No name starts with a dash, so "/-/new" leaves room for one named "new".
urlpatterns = [
    path("specs", views.index, name="specs"),
    path("specs/-/new", views.create, name="new_spec"),
    path("specs/-/bench", views.try_draft, name="spec_bench"),
    path("specs/<str:name>", views.edit, name="spec"),
    path("specs/<str:name>/duplicate", views.create, name="duplicate_spec"),
    path("specs/<str:name>/delete", views.delete, name="delete_spec"),
]
