"""Tallies are kept by the quarter hour, so that they add up to days in any time zone."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time
from typing import Any

from django.db import migrations, models

_SEQUELS = ("retried", "another_way", "gave_up", "cut_short")


def _quarter(moment: datetime) -> int:
    return int(moment.timestamp() // 900)


def place_sums(apps: Any, editor: Any) -> None:
    """Their events may be gone. At noon in UTC, most time zones have that same date."""
    now = datetime.now(UTC)

    def noon(day: date) -> int:
        moment = datetime.combine(day, time(12), UTC)
        return _quarter(min(moment, now) if day == now.date() else moment)

    for model, old, new in (("Tally", "day", "quarter"), ("Tallied", "ended_on", "ended_in")):
        rows = apps.get_model("agent_sessions", model).objects.using(editor.connection.alias)
        for day in set(rows.values_list(old, flat=True).distinct()) - {None}:
            rows.filter(**{old: day}).update(**{new: noon(day)})


def split_denials(apps: Any, editor: Any) -> None:
    tallies, denials = (
        apps.get_model("agent_sessions", model).objects.using(editor.connection.alias)
        for model in ("DenialTally", "GroupedDenial")
    )
    for tally in list(tallies.all()):
        if _quarter(tally.first_at) == _quarter(tally.last_at):
            tallies.filter(id=tally.pk).update(quarter=_quarter(tally.first_at))
            continue
        parts = defaultdict(list)
        columns = ("id", "decision__ts", "decision__run__scripted", "sequel")
        for row in denials.filter(tally=tally).values_list(*columns):
            parts[_quarter(row[1])].append(row)
        place = {name: getattr(tally, name) for name in ("group_id", "day", "spec_id", "agent")}
        for quarter, rows in parts.items():
            ids, times, scripted, sequels = zip(*rows, strict=True)
            part = tallies.create(
                **place,
                **{name: n for name, n in Counter(sequels).items() if name in _SEQUELS},
                quarter=quarter,
                count=len(ids),
                scripted=sum(scripted),
                first_at=min(times),
                last_at=max(times),
            )
            denials.filter(id__in=ids).update(tally=part)
        tally.delete()
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # No table can be altered while checks are pending.


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "0007_disk_use_and_restored_runs")]
    operations = [
        migrations.RemoveConstraint("tally", "one_tally"),
        migrations.RemoveConstraint("denialtally", "one_denial_tally"),
        migrations.RemoveIndex("tally", "tally_sums"),
        migrations.RemoveIndex("denialtally", "group_order"),
        migrations.AddField("tally", "quarter", models.IntegerField(default=0), False),
        migrations.AddField("tallied", "ended_in", models.IntegerField(null=True)),
        migrations.AddField(
            "denialtally", "quarter", models.IntegerField(db_index=True, default=0), False
        ),
        migrations.RunPython(place_sums),
        migrations.RunPython(split_denials),
        migrations.RemoveField("tally", "day"),
        migrations.RemoveField("tallied", "ended_on"),
        migrations.RemoveField("denialtally", "day"),
        migrations.AddIndex(
            "tally",
            models.Index(
                fields=["measure", "quarter", "key", "scripted", "spec", "amount"],
                name="tally_sums",
            ),
        ),
        migrations.AddIndex(
            "denialtally",
            models.Index(
                fields=["group", "quarter", "spec", "agent", "last_at", "count"], name="group_order"
            ),
        ),
        migrations.AddConstraint(
            "tally",
            models.UniqueConstraint(
                fields=["measure", "quarter", "spec", "scripted", "key"], name="one_tally"
            ),
        ),
        migrations.AddConstraint(
            "denialtally",
            models.UniqueConstraint(
                fields=["group", "quarter", "spec", "agent"], name="one_denial_tally"
            ),
        ),
    ]
