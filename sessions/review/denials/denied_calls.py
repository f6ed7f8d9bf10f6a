"""Finding single denials, across runs."""

from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from sessions.base.days import Days
from sessions.models import Decision


class DenialFilter(Days):
    hook: str = Field("", description="The deciding hook's or built-in's name.")
    tool: str = Field("", description="A tool's name.")
    spec: str = Field("", description="A spec's name.")
    scripted: bool | None = Field(None, description="Whether its run was scripted.")


def find_denials(*, query: DenialFilter, run_id: UUID | None = None) -> QuerySet[Decision]:
    named = {"hook": query.hook, "run__spec__name": query.spec, "run": run_id}
    wanted = {name: value for name, value in named.items() if value}
    denials = Decision.objects.denials().filter(**wanted, **query.moments("ts"))
    if query.scripted is not None:
        denials = denials.filter(run__scripted=query.scripted)
    return denials.of_tool(query.tool) if query.tool else denials
