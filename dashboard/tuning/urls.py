from django.urls import path

from dashboard.tuning import views

urlpatterns = [
    path("decisions/<int:decision_id>", views.explain_decision, name="explain"),
    path("hooks/<str:name>/versions/<int:number>", views.hook_version, name="hook_version"),
]
