"""Queues webhook deliveries, already masked, in the transaction of the change they report."""

import json
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db.models import Count
from django.dispatch import receiver
from django.utils import timezone
from django.utils.text import Truncator

from hooks_registry.models import Actor
from sessions.base.site import base_url
from sessions.models import Approval, Delivery, Firing, Run, State, Webhook
from sessions.record import signals
from sessions.runs.approvals.signatures import counts

TEXT_LIMIT = 2000


@receiver(signals.approval_opened)
def _approval_waiting(approval: Approval, **_: Any) -> None:
    _post("approval.waiting", lambda: _about_approval(approval))


@receiver(signals.approval_signed)
def _approval_signed(approval: Approval, person: Actor, **_: Any) -> None:
    _post("approval.signed", lambda: _about_approval(approval) | {"by": str(person)})


def _about_approval(approval: Approval) -> dict[str, Any]:
    about: dict[str, Any] = {
        "id": str(approval.id),
        "kind": approval.kind,
        "tool_name": _cut(approval.tool_name),
        "input": _cut(json.dumps(approval.tool_input, ensure_ascii=False)),
        "reasons": [_cut(ask["reason"]) for ask in approval.asks],
        "deadline": approval.deadline.isoformat(),
    }
    if progress := counts(approval):
        shown = ("hook", "groups", "count", "signed", "missing")
        about["approvers"] = [{name: getattr(each, name) for name in shown} for each in progress]
    return _about(Run.objects.get(id=approval.run_id)) | {"approval": about}


@receiver(signals.run_ended)
def _run_ended(run_id: UUID, state: State, **_: Any) -> None:
    def data() -> dict[str, Any]:
        run = Run.objects.get(id=run_id)
        groups = run.decisions.denials().values("hook", "tool_name", "reason")
        commonest = groups.annotate(count=Count("id")).order_by("-count", "reason")[:10]
        denials = [
            {**row, "tool_name": _cut(row["tool_name"]), "reason": _cut(row["reason"])}
            for row in commonest
        ]
        return _about(run) | {"summary": _last_words(run), "denials": denials}

    _post("run.lost" if state == State.LOST else "run.finished", data)


def schedule_skipped(firing: Firing) -> None:
    schedule = firing.schedule
    about = {
        "name": schedule.name,
        "spec": schedule.spec,
        "due_at": firing.due_at.isoformat(),
        "skipped": firing.skipped,
        "reason": _cut(firing.reason),
    }
    _post(
        "schedule.skipped",
        lambda: {"url": f"{base_url()}/schedules/{schedule.name}", "schedule": about},
    )


def _post(event: str, describe: Callable[[], dict[str, Any]]) -> None:
    if wanting := [hook for hook in Webhook.objects.filter(enabled=True) if event in hook.events]:
        data = describe()
        Delivery.objects.bulk_create(
            Delivery(webhook=webhook, event=event, data=data, next_at=timezone.now())
            for webhook in wanting
        )


def _about(run: Run) -> dict[str, Any]:
    facts = ("state", "driver", "scripted", "call_count", "denial_count", "cost_usd")
    return {
        "url": f"{base_url()}/runs/{run.id}",
        "run": {
            "id": str(run.id),
            "spec": run.spec.name,
            "author": str(run.author),
            "prompt": _cut(run.prompt),
            "error": _cut(run.error) or None,
            **{name: getattr(run, name) for name in facts},
        },
    }


def _last_words(run: Run) -> str:
    """The main agent's last text in the attempt that has just ended."""
    texts = run.events.filter(type="text", ts__gte=run.latest_attempt().created_at)
    latest = texts.order_by("-seq").values_list("data", flat=True)[:50]
    return next((_cut(data["text"]) for data in latest if not data.get("parent_tool_use_id")), "")


def _cut(text: str) -> str:
    return Truncator(text).chars(TEXT_LIMIT)[: 2 * TEXT_LIMIT]
