import datetime
from typing import Any

import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.models.functions import Coalesce


def fill_in(apps: Any, editor: Any) -> None:
    runs, attempts, messages, events = (
        apps.get_model("agent_sessions", name).objects.using(editor.connection.alias)
        for name in ("Run", "Attempt", "Message", "Event")
    )
    own = attempts.filter(run=models.OuterRef("pk"))
    follow_up = own.filter(number__gt=1).order_by("-number").values("created_at")[:1]
    length = models.Sum(models.F("ended_at") - models.F("started_at"))
    worked = own.exclude(started_at=None).exclude(ended_at=None).values("run").annotate(all=length)
    runs.update(
        queued_at=Coalesce(models.Subquery(follow_up), "created_at"),
        worked=Coalesce(models.Subquery(worked.values("all")), datetime.timedelta()),
        working_since=models.Subquery(own.filter(ended_at=None).values("started_at")[:1]),
    )
    messages.filter(delivered=True).update(status="read")
    for run_id in list(messages.values_list("run", flat=True).distinct()):
        keys = messages.filter(run=run_id).order_by("id").values_list("id", flat=True)
        said = events.filter(run=run_id, type="user_message").order_by("seq")
        for key, seq in zip(keys, said.values_list("seq", flat=True), strict=False):
            messages.filter(id=key).update(seq=seq)


def mark_denied_approvals(apps: Any, editor: Any) -> None:
    approvals, decisions = (
        apps.get_model("agent_sessions", name).objects.using(editor.connection.alias)
        for name in ("Approval", "Decision")
    )
    denials = decisions.filter(verdict__in=("deny", "stop"), asked__isnull=False)
    for denial in (
        denials.exclude(source="sandbox")
        .exclude(tool_name="SandboxNetworkAccess")
        .values("run", "tool_use_id", "tool_name", "source", "hook", "answered_by")
    ):
        source, hook, person = (denial.pop(key) for key in ("source", "hook", "answered_by"))
        by = {"person": person, "hook": hook}.get(source) or "Hookboard"
        approvals.filter(status="approved", **denial).update(denied_by=by)


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0005_retired_secrets_and_purging"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="denied_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="message", name="recalls", field=models.PositiveIntegerField(default=0)
        ),
        migrations.AddField(
            model_name="message",
            name="held",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="message",
            name="seq",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="message",
            name="status",
            field=models.CharField(
                choices=[
                    ("unread", "Unread"),
                    ("read", "Read"),
                    ("blocked", "Blocked"),
                    ("withdrawn", "Withdrawn"),
                ],
                default="unread",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="withdrawn_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="run",
            name="queued_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="run",
            name="worked",
            field=models.DurationField(default=datetime.timedelta),
        ),
        migrations.AddField(
            model_name="run",
            name="working_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["-queued_at"], name="agent_sessi_queued__637425_idx"),
        ),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
        migrations.RunPython(mark_denied_approvals, migrations.RunPython.noop),
    ]
