"""Gitea and Forgejo, through /api/v1."""

from collections.abc import Iterator
from typing import Any

from sessions.workspaces.forges.api_client import MOST_PAGES
from sessions.workspaces.forges.interface import Forge, Outcome, Remark, Status

_OUTCOMES: dict[str, Outcome] = {"pending": "pending", "error": "failed", "failure": "failed"}


class Gitea(Forge):
    def find(self, branch: str) -> Status | None:
        for pull in self.api.pages("/pulls", state="open", limit=50):
            head = pull["head"]
            if head["ref"] == branch and head["repo_id"] == pull["base"]["repo_id"]:
                return _status(pull)
        return None

    def open(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> Status:
        title = f"WIP: {title}" if draft else title
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return _status(self.api.post("/pulls", fields))

    def status(self, number: int) -> Status:
        return _status(self.api.get(f"/pulls/{number}"))

    def set_body(self, number: int, body: str) -> None:
        self.api.post(f"/pulls/{number}", {"body": body}, method="PATCH")

    def checks(self, status: Status) -> list[Outcome]:
        return [_OUTCOMES.get(each["status"], "passed") for each in self._statuses(status)]

    def failures(self, status: Status) -> Iterator[Remark]:
        for each in self._statuses(status):
            if _OUTCOMES.get(each["status"]) == "failed":
                yield Remark("check", each["context"], each["description"] or "It failed.")

    def _statuses(self, status: Status) -> list[Any]:
        """Each check's latest status."""
        found = self._numbered(f"/commits/{status.head}/statuses")
        return list({one["context"]: one for one in sorted(found, key=_id)}.values())

    def comments(self, status: Status) -> Iterator[Remark]:
        reviews = f"/pulls/{status.number}/reviews"
        threads: dict[tuple[str, int, int], list[Any]] = {}
        for review in self._numbered(reviews):
            if review["state"] == "PENDING":
                continue
            if review["body"] and not review["dismissed"] and review["state"] != "APPROVED":
                yield Remark("comment", _author(review), review["body"])
            if review["comments_count"]:
                for each in self.api.get(f"{reviews}/{review['id']}/comments"):
                    place = each["path"], each["position"], each["original_position"]
                    threads.setdefault(place, []).append(each)
        for (path, line, old_line), thread in threads.items():
            # Only the first comment of a conversation says whether it is resolved.
            if not min(thread, key=_id)["resolver"]:
                for each in sorted(thread, key=_id):
                    at = line or old_line or None
                    yield Remark("comment", _author(each), each["body"], path, at)
        for each in self.api.pages(f"/issues/{status.number}/comments"):
            yield Remark("comment", _author(each), each["body"])

    def _numbered(self, path: str) -> Iterator[Any]:
        """A list that is paged without a Link header. The server chooses the page's size."""
        for page in range(1, MOST_PAGES + 1):
            if not (found := self.api.get(path, page=page, limit=50)):
                return
            yield from found

    def issue(self, number: int) -> tuple[str, str]:
        found = self.api.get(f"/issues/{number}")
        return found["title"], found["body"] or ""


def _id(item: Any) -> int:
    return int(item["id"])


def _author(item: Any) -> str:
    return str((item["user"] or {}).get("login", "ghost"))


def _status(pull: Any) -> Status:
    state: Any = "merged" if pull["merged"] else pull["state"]
    draft, body = bool(pull.get("draft")), pull["body"] or ""
    return Status(pull["number"], pull["title"], state, draft, pull["head"]["sha"], body)
