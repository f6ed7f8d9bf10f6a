"""Who answers a hook's questions."""

from pydantic import Field, field_validator

from hooks_registry.registry.schema import GroupNames, Schema


class Approvers(Schema):
    """How many different people, from which groups, must approve what a hook asks about."""

    groups: GroupNames = Field(description="Members of any of these may approve.")
    count: int = Field(
        1, ge=1, le=20, title="People needed", description="One person never counts twice."
    )

    @field_validator("groups")
    @classmethod
    def _some(cls, groups: list[str]) -> list[str]:
        if not groups:
            raise ValueError("Name at least one group.")
        return groups

    def __str__(self) -> str:
        people = "1 person" if self.count == 1 else f"{self.count} people"
        return f"{people} from {' or '.join(self.groups)}"
