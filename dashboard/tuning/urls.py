from django.urls import path

from dashboard.tuning import bench, explain, versions

urlpatterns = [
    path("decisions/<int:decision_id>", explain.page, name="explain"),
    path("hooks/<str:name>/versions/<int:number>", versions.page, name="hook_version"),
    path("hooks/-/bench", bench.of_hook, name="hook_bench"),
    path("specs/-/bench", bench.of_spec, name="spec_bench"),
]
