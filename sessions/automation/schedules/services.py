"""Storing schedules."""

from typing import Annotated

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import AfterValidator, Field

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Actor
from hooks_registry.registry.schema import Name, Schema, Text
from hooks_registry.registry.typed_entries import trimmed
from hooks_registry.secrecy.redaction import storable_text
from sessions.base.days import Zone
from sessions.configuration.secrets import refuse_secret_values
from sessions.configuration.specs import spec_asked_for
from sessions.models import Firing, Schedule, cron
from sessions.models.revisions import Outdated
from sessions.record.change_log import changed_keys, log_change
from sessions.specs.launch_choices import ChosenModel, ChosenUrl, with_choices

SkipReason = Firing.Skip
_TYPED = ("prompt", "url", "model")


Cron = Annotated[str, Field(max_length=200), AfterValidator(cron.checked_expression)]


class Timing(Schema):
    cron: Cron = Field(
        description="Minute, hour, day of month, month, day of week.", examples=["0 9 * * 1-5"]
    )
    time_zone: Zone = Field("UTC", description="Such as Europe/Berlin. Clock changes are followed.")


class ScheduleDefinition(Timing):
    name: Name
    spec: Name
    prompt: Text = Field("", description="By default, the spec's.")
    url: ChosenUrl = ""
    model: ChosenModel = ""
    enabled: bool = True

    @classmethod
    def of(cls, schedule: Schedule) -> "ScheduleDefinition":
        return cls(**{name: getattr(schedule, name) for name in cls.model_fields})


def list_schedules(*, viewer: Actor) -> QuerySet[Schedule]:
    return Schedule.objects.visible_to(viewer).order_by("name")


def list_firings(*, schedule: Schedule, viewer: Actor) -> QuerySet[Firing]:
    """The times at which the schedule was due, newest first."""
    return Firing.objects.visible_to(viewer).filter(schedule=schedule).order_by("-due_at")


def get_schedule(*, name: str, viewer: Actor, lock: bool = False) -> Schedule:
    seen = list_schedules(viewer=viewer)
    rows = seen.select_for_update() if lock else seen
    if schedule := rows.filter(name=storable_text(name)).first():
        return schedule
    raise NotFound(f"There is no schedule {name}.")


def create_schedule(*, definition: ScheduleDefinition, author: Actor) -> Schedule:
    try:
        with transaction.atomic():
            log_change(author, "created", "schedule", definition.name)
            return _save(Schedule(), definition, author)
    except IntegrityError:
        raise Conflict(f"There is already a schedule {definition.name}.") from None


@transaction.atomic
def update_schedule(
    *, name: str, definition: ScheduleDefinition, author: Actor, based_on: int | None = None
) -> Schedule:
    """`based_on` is the revision that the author saw."""
    schedule = get_schedule(name=name, lock=True, viewer=author)
    if definition.name != name:
        raise Invalid.field("name", f"A schedule keeps its name, and this one is {name}.")
    stored = ScheduleDefinition.of(schedule).model_dump()
    if based_on not in (None, schedule.revision) and stored != definition.model_dump():
        state = "enabled" if schedule.enabled else "disabled"
        raise Outdated(f"This schedule was changed while you were editing. It is {state} now.")
    before = stored | {"author": schedule.author.pk}
    if changed := changed_keys(before, definition.model_dump() | {"author": author.pk}):
        log_change(author, "changed", "schedule", name, changed)
    return _save(schedule, definition, author)


@transaction.atomic
def switch_schedule(*, name: str, enabled: bool, author: Actor) -> Schedule:
    stored = ScheduleDefinition.of(get_schedule(name=name, lock=True, viewer=author))
    definition = stored.model_copy(update={"enabled": enabled})
    return update_schedule(name=name, definition=definition, author=author)


@transaction.atomic
def delete_schedule(*, name: str, author: Actor) -> None:
    get_schedule(name=name, lock=True, viewer=author).delete()
    log_change(author, "deleted", "schedule", name)


def _save(schedule: Schedule, definition: ScheduleDefinition, author: Actor) -> Schedule:
    # A schedule that can no longer launch can still be disabled.
    edited = any(getattr(definition, key) != getattr(schedule, key) for key in _TYPED)
    if definition.enabled or not schedule.pk or edited:
        _check(definition, author)
    timing = (definition.cron, definition.time_zone)
    if not definition.enabled:
        schedule.next_at = None
    elif not schedule.enabled or timing != (schedule.cron, schedule.time_zone):
        schedule.next_at = next(cron.times(*timing, timezone.now()))
    for field, value in definition.model_dump(exclude={"enabled"}).items():
        setattr(schedule, field, value)
    schedule.author = author
    schedule.save()
    return schedule


def _check(definition: ScheduleDefinition, author: Actor) -> None:
    refuse_secret_values(definition)
    spec = spec_asked_for(definition.spec, author).definition
    with_choices(spec, url=definition.url, model=definition.model)
    if not (trimmed(definition.prompt) or trimmed(spec.prompt)):
        raise Invalid.field("prompt", "Say what the agent should do. The spec has no prompt.")
