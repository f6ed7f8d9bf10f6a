import os
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from sessions.models import Replay, ReplayState
from sessions.review.replay.queue import end_replay
from sessions.review.replay.working import work


class Command(BaseCommand):
    help = "Works through a replay that a worker has claimed. Workers start this themselves."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("replay_id")

    def handle(self, *arguments: Any, replay_id: str, **options: Any) -> None:
        os.nice(5)
        worker = os.getppid()
        work(Replay.objects.get(id=replay_id), abandoned=lambda: os.getppid() != worker)
        end_replay(replay_id=replay_id, state=ReplayState.FAILED, error="Its worker has gone.")
