"""Which groups see a spec and its runs, and which may act on them."""

from collections.abc import Set as AbstractSet

from pydantic import Field

from hooks_registry.registry.schema import GroupNames, Schema


class Access(Schema):
    """A list that is left out means everyone whose role allows it, and an empty one nobody."""

    view: GroupNames | None = Field(
        None,
        title="Groups that see it",
        description="They see the spec and all its runs. By default, everyone does.",
        examples=[["data", "web"]],
    )
    launch: GroupNames | None = Field(
        None,
        title="Groups that launch it",
        description="Their operators launch, message, answer and push. They see it too. By "
        "default, every operator who sees it does.",
        examples=[["web"]],
    )

    def __str__(self) -> str:
        limits = (f"{key} [{', '.join(names)}]" for key, names in self if names is not None)
        return ", ".join(limits) or "everyone"

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys([*(self.view or ()), *(self.launch or ())]))

    def lets_view(self, groups: AbstractSet[str]) -> bool:
        return self.view is None or not groups.isdisjoint(self.groups)

    def lets_launch(self, groups: AbstractSet[str]) -> bool:
        return self.lets_view(groups) if self.launch is None else not groups.isdisjoint(self.launch)

    def is_wider_than(self, other: "Access") -> bool:
        people = [set(), *({name} for name in self.groups)]
        return any(
            self.lets_view(groups) > other.lets_view(groups)
            or self.lets_launch(groups) > other.lets_launch(groups)
            for groups in people
        )
