"""What Hookboard asks of a forge, whichever it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sessions.workspaces.forges.api_client import ApiClient
from sessions.workspaces.forges.repository import Repository

Outcome = Literal["pending", "passed", "failed"]


@dataclass(frozen=True)
class Status:
    """A pull request, as the forge has it now."""

    number: int
    title: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    head: str
    body: str


@dataclass(frozen=True)
class Remark:
    """An unresolved comment or a failed check. It is other people's writing."""

    kind: Literal["comment", "check"]
    author: str
    """Who wrote the comment, or the check's name."""
    text: str
    path: str = ""
    line: int | None = None


@dataclass(frozen=True)
class Issue:
    url: str
    title: str
    body: str


class Forge(ABC):
    """One repository's API. Each method blocks, and may raise `ForgeError`."""

    def __init__(self, repository: Repository, api: ApiClient) -> None:
        self.repository, self.api = repository, api

    def default_branch(self) -> str:
        return str(self.api.get("")["default_branch"])

    @abstractmethod
    def find(self, branch: str) -> Status | None:
        """The open pull request from this repository's branch."""

    @abstractmethod
    def open(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> Status: ...

    @abstractmethod
    def status(self, number: int) -> Status: ...

    @abstractmethod
    def set_body(self, number: int, body: str) -> None: ...

    @abstractmethod
    def checks(self, status: Status) -> list[Outcome]: ...

    @abstractmethod
    def comments(self, status: Status) -> Iterator[Remark]:
        """The comments that nobody has resolved."""

    @abstractmethod
    def failures(self, status: Status) -> Iterator[Remark]:
        """What the failed checks say."""

    @abstractmethod
    def issue(self, number: int) -> tuple[str, str]:
        """An issue's title and text."""
