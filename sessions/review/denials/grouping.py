"""Keeping groups' totals. A call that no hook objected to has no group, and costs nothing."""

import hashlib
import json
import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, Sum, Value
from django.db.models.functions import Greatest
from django.dispatch import receiver

from hooks_registry.record.records import DecisionRecord
from sessions.base.days import quarter_of
from sessions.models import (
    DENYING,
    MAIN_AGENT,
    Decision,
    DenialGroup,
    DenialTally,
    GroupedDenial,
    NextAction,
    Run,
)
from sessions.record import signals
from sessions.review.denials.shapes import shape_of

logger = logging.getLogger(__name__)

REASON_LENGTH = 500

TOTALS = {
    **dict.fromkeys(("count", "scripted", *NextAction.values), Sum),
    "first_at": Min,
    "last_at": Max,
}
"""How each of a group's totals follows from its tallies'."""


@dataclass(frozen=True)
class Objection:
    """A denial, or what would have been one."""

    observed: bool
    hook: str
    source: str
    tool_name: str
    shape: str
    version: int | None
    reason: str

    @property
    def identity(self) -> dict[str, object]:
        names = ("observed", "hook", "source", "tool_name", "shape")
        return {name: getattr(self, name) for name in names}

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.identity).encode()).hexdigest()


@receiver(signals.pre_decision)
def _find_objections(run: Run, record: DecisionRecord, prepared: dict[str, Any], **_: Any) -> None:
    # Parsing a long command takes time, so it is done before the database is locked.
    # A question at a person's own prompt is stored again with its answer, and counts then.
    prepared["objections"] = [] if record.verdict == "ask" else objections_in(record, run.workspace)


@receiver(signals.decision_stored)
def _group_objections(run: Run, decision: Decision, prepared: dict[str, Any], **_: Any) -> None:
    for objection in prepared["objections"]:
        _add_to_group(objection, decision, run)


def objections_in(record: DecisionRecord, workspace: str) -> list[Objection]:
    """A decision's objections, sorted by key: the order in which every writer locks groups."""
    # Enforced, a hook's first denial would have ended the chain.
    steps = {s.hook: s for s in reversed(record.steps) if s.observe and s.verdict in DENYING}
    if not steps and record.verdict not in DENYING:
        return []
    call = (record.tool_name, _shape(record, workspace))
    found = [Objection(True, s.hook, "hook", *call, s.version, s.reason) for s in steps.values()]
    if record.verdict in DENYING:
        # What the CLI refuses under a built-in's rule is that built-in's denial.
        source = "hook" if record.hook and record.source == "cli" else record.source
        hook = record.hook or ""
        found.append(Objection(False, hook, source, *call, record.version, record.reason))
    return sorted(found, key=lambda objection: objection.key)


def _shape(record: DecisionRecord, workspace: str) -> str:
    try:
        return shape_of(
            record.tool_name, record.tool_input, cwd=record.cwd, workspace=workspace or record.cwd
        )
    except Exception:
        # An input that broke a hook may break this too, and its denial must still be stored.
        logger.exception("A %s call's input could not be shaped", record.tool_name)
        return "(unreadable)"


def _add_to_group(objection: Objection, decision: Decision, run: Run) -> None:
    seen = {"first_at": decision.ts, "last_at": decision.ts}
    one_more = {
        "count": F("count") + 1,
        "scripted": F("scripted") + int(run.scripted),
        "last_at": Greatest("last_at", Value(decision.ts)),
    }
    group, _ = DenialGroup.objects.get_or_create(
        key=objection.key, defaults=objection.identity | seen
    )
    reason = objection.reason[:REASON_LENGTH]
    DenialGroup.objects.filter(id=group.pk).update(reason=reason, **one_more)
    tally, _ = DenialTally.objects.get_or_create(
        group=group,
        quarter=quarter_of(decision.ts),
        spec_id=run.spec_id,
        agent=decision.agent_type or MAIN_AGENT,
        defaults=seen,
    )
    DenialTally.objects.filter(id=tally.pk).update(**one_more)
    GroupedDenial.objects.create(
        group=group,
        tally=tally,
        decision=decision,
        version=objection.version,
        reason=objection.reason,
    )


def recount(group: DenialGroup, tally_ids: Collection[int]) -> None:
    """Recomputes totals after denials were deleted. The caller has locked the group."""
    latest = group.denials.order_by("-id").first()
    if latest is None:
        group.delete()  # It quotes its denials, so it goes with the last of them.
        return
    group.tallies.exclude(Exists(GroupedDenial.objects.filter(tally=OuterRef("id")))).delete()
    for tally in group.tallies.filter(id__in=tally_ids):
        left = GroupedDenial.objects.filter(tally=tally).aggregate(
            count=Count("id"),
            scripted=Count("id", filter=Q(decision__run__scripted=True)),
            **{sequel: Count("id", filter=Q(sequel=sequel)) for sequel in NextAction.values},
            first_at=Min("decision__ts"),
            last_at=Max("decision__ts"),
        )
        DenialTally.objects.filter(id=tally.pk).update(**left)
    totals = group.tallies.aggregate(**{name: add(name) for name, add in TOTALS.items()})
    reviewed = group.denials.filter(decision__ts__lte=group.reviewed_at or group.first_at)
    DenialGroup.objects.filter(id=group.pk).update(
        **totals,
        reason=latest.reason[:REASON_LENGTH],
        count_at_review=reviewed.count() if group.review else 0,
    )
