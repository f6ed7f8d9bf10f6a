"""Cost by person and the metrics' counters take in the runs from before they existed."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.db import migrations
from django.db.models import Count, F, Sum

_QUARTERS_A_DAY = 96


def _quarter(moment: datetime) -> int:
    return int(moment.timestamp() // 900)


def _rows(apps: Any, editor: Any, model: str) -> Any:
    return apps.get_model("agent_sessions", model).objects.using(editor.connection.alias)


def _costs(apps: Any, editor: Any) -> Iterator[tuple[int, int, datetime, float]]:
    """Spec, author, time and dollars. A run whose events are gone counts when it was launched."""
    runs = _rows(apps, editor, "Run").filter(cost_usd__gt=0)
    yield from runs.filter(transcript_removed=True).values_list(
        "spec", "author", "created_at", "cost_usd"
    )
    usage = _rows(apps, editor, "Event").filter(
        type="usage", run__in=runs.filter(transcript_removed=False)
    )
    columns = ("run", "run__spec", "run__author", "ts", "data")
    before: dict[Any, float] = defaultdict(float)
    for run, spec, author, ts, data in usage.order_by("id").values_list(*columns).iterator():
        if (usd := (data.get("cost_usd") or 0) - before[run]) > 0:
            before[run] += usd
            yield spec, author, ts, usd


def share_out_spending(apps: Any, editor: Any) -> None:
    """Each day's sum stays, and moves to noon, where the Overview's other sums of that day are."""
    spending, now = _rows(apps, editor, "Spending"), _quarter(datetime.now(UTC))
    shares: dict[tuple[int, int], dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for spec, author, moment, usd in _costs(apps, editor):
        shares[spec, _quarter(moment) // _QUARTERS_A_DAY][author] += usd
    for row in list(spending.filter(person=None)):
        day, left = row.quarter // _QUARTERS_A_DAY, row.usd
        place = {"spec_id": row.spec_id, "quarter": min(row.quarter + _QUARTERS_A_DAY // 2, now)}
        row.delete()
        for person, usd in [*shares[row.spec_id, day].items(), (None, row.usd)]:
            if (share := round(min(usd, left), 6)) > 0:
                own = spending.get_or_create(person_id=person, **place)[0]
                spending.filter(id=own.pk).update(usd=F("usd") + share)
                left -= share


def count_earlier_runs(apps: Any, editor: Any) -> None:
    totals = _rows(apps, editor, "Total")
    totals.filter(measure__in=("endings", "cost", "decisions")).delete()
    tallies = _rows(apps, editor, "Tally").filter(measure__in=("endings", "cost"))
    sums = list(tallies.values_list("spec", "measure", "key").annotate(Sum("amount")))
    # The web server counts a decision when it digests its event.
    waiting = _rows(apps, editor, "Event").filter(digested=False, type="decision")
    later: dict[tuple[Any, ...], int] = defaultdict(int)
    decisions = _rows(apps, editor, "Decision").values_list(
        "run__spec", "verdict", "source", "hook"
    )
    for data in waiting.values_list("data", flat=True).iterator():
        later[decisions.filter(id=data["id"]).first()] += 1
    for spec, verdict, source, hook, count in decisions.annotate(Count("id")).order_by():
        counted = count - later[spec, verdict, source, hook]
        sums.append((spec, "decisions", f"{verdict} {source} {hook or ''}", counted))
    for spec, measure, key, amount in sums:
        total = totals.get_or_create(
            spec_id=spec, measure=measure, key=key, defaults={"amount": 0}
        )[0]
        totals.filter(id=total.pk).update(amount=F("amount") + amount)
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # No table can be altered while checks are pending.


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "0022_client_sessions")]
    operations = [
        migrations.RunPython(share_out_spending),
        migrations.RunPython(count_earlier_runs),
    ]
