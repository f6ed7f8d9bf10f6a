from django.urls import path

from dashboard.replays import drafts, views

urlpatterns = [
    path("replays", views.index, name="replays"),
    path("replays/-/hook", drafts.replay_hook, name="replay_hook"),
    path("replays/-/baseline", drafts.replay_baseline, name="replay_baseline"),
    path("replays/-/spec", drafts.replay_spec, name="replay_spec"),
    path("replays/<uuid:replay_id>", views.result, name="replay"),
    path("replays/<uuid:replay_id>/progress", views.progress, name="replay_progress"),
    path("replays/<uuid:replay_id>/groups/<int:group>", views.calls, name="replay_group"),
    path("replays/<uuid:replay_id>/again", views.again, name="replay_again"),
    path("replays/<uuid:replay_id>/cancel", views.cancel, name="cancel_replay"),
    path("replays/<uuid:replay_id>/save", views.save, name="save_replayed"),
]
