"""What an agent did after a denial. It is worked out afterwards, so that no call waits for it."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import F, OuterRef, Subquery, TextField, Value
from django.db.models.functions import Coalesce
from django.dispatch import receiver

from hooks_registry.calls import same_input
from hooks_registry.facts.tools import NETWORK_ACCESS, PUSH_BRANCH
from sessions.models import Decision, DenialGroup, DenialTally, GroupedDenial, NextAction, State
from sessions.record import signals

_BATCH = 200
_NO_STEP = ("TodoWrite", NETWORK_ACCESS, PUSH_BRANCH)
"""None is a step that the agent chose to take towards its goal."""


def follow(denials: Sequence[GroupedDenial]) -> None:
    """Fills in the agent's next call, if any, for denials that have no stored sequel yet."""
    open_ones = {d.pk: d for d in denials if not d.sequel and not d.group.observed}
    if not open_ones:
        return
    none = Value("", TextField())
    later = (
        Decision.objects.alias(agent=Coalesce("agent_id", none), call=Coalesce("tool_use_id", none))
        .filter(
            attempt=OuterRef("decision__attempt"),
            seq__gt=OuterRef("decision__seq"),
            agent=Coalesce(OuterRef("decision__agent_id"), none),
        )
        .exclude(call=Coalesce(OuterRef("decision__tool_use_id"), none))
        .exclude(tool_name__in=_NO_STEP)
        .order_by("seq")
    )
    rows = GroupedDenial.objects.filter(id__in=open_ones)
    next_ids = dict(rows.values_list("id", Subquery(later.values("id")[:1])))
    calls = Decision.objects.defer("steps", "disk").in_bulk(filter(None, next_ids.values()))
    grouped = set(GroupedDenial.objects.filter(decision__in=calls).values_list("decision", "group"))
    for key, denial in open_ones.items():
        if call := calls.get(next_ids[key]):
            again = (call.pk, denial.group_id) in grouped or _same_call(call, denial.decision)
            again = again or _refused_again(denial, call)
            denial.sequel = NextAction.RETRIED if again else NextAction.ANOTHER_WAY
            denial.next_call = call


def _same_call(one: Decision, other: Decision) -> bool:
    return one.tool_name == other.tool_name and same_input(one.tool_input, other.tool_input)


def _refused_again(denial: GroupedDenial, call: Decision) -> bool:
    """The sandbox and the CLI refuse a call after its own decision, and in another."""
    since = Decision.objects.filter(attempt=call.attempt_id, seq__gt=call.seq)
    if denial.decision.tool_name == NETWORK_ACCESS:
        # A request for a host names no call, so it is taken for the latest one's.
        others = since.filter(agent_id=call.agent_id).exclude(tool_use_id=call.tool_use_id)
        following = others.exclude(tool_name__in=_NO_STEP).order_by("seq").only("seq").first()
        own = since.filter(seq__lt=following.seq) if following else since
    elif denial.decision.source in ("sandbox", "cli"):
        own = since.filter(tool_use_id=call.tool_use_id)
    else:
        return False
    return own.filter(groupings__group=denial.group_id).exists()


@receiver(signals.run_ended)
def _store_next_actions(run_id: UUID, state: State, **_: Any) -> None:
    unsettled = (
        GroupedDenial.objects.filter(decision__run=run_id, sequel="", group__observed=False)
        .exclude(group__tool_name=PUSH_BRANCH)
        .select_related("decision", "group")
    )
    # Groups are locked in the order of their keys, as when a decision is stored.
    while denials := list(unsettled.order_by("group__key")[:_BATCH]):
        follow(denials)
        for denial in denials:
            stopped = denial.decision.verdict == "stop" or state != State.SUCCEEDED
            denial.sequel = denial.sequel or (
                NextAction.CUT_SHORT if stopped else NextAction.GAVE_UP
            )
        GroupedDenial.objects.bulk_update(denials, ["sequel", "next_call"])
        for group_id, members in groupby(denials, lambda denial: denial.group_id):
            for (tally_id, sequel), n in Counter((d.tally_id, d.sequel) for d in members).items():
                more = {str(sequel): F(sequel) + n}
                DenialGroup.objects.filter(id=group_id).update(**more)
                DenialTally.objects.filter(id=tally_id).update(**more)
