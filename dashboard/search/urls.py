from django.urls import path

from dashboard.search import views

urlpatterns = [
    path("search", views.page, name="search"),
    path("runs/<uuid:run_id>/find", views.find, name="run_find"),
    path("runs/<uuid:run_id>/find/<int:after>/<int:last>/<int:seq>", views.around),
]
