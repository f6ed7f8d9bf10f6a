from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """What a workspace started from."""

    description: str
    commit: str | None = None
    branch: str | None = None


def position(commit: str | None, name: str | None) -> str:
    if commit is None:
        return ""
    return f" at {name} ({commit[:10]})" if name and name != commit else f" at {commit[:10]}"
