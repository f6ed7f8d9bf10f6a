"""GitHub and GitHub Enterprise. Only GraphQL says which conversations are resolved."""

from collections.abc import Iterator
from typing import Any

from sessions.workspaces.forges.api_client import MOST_PAGES, ForgeError
from sessions.workspaces.forges.interface import Forge, Outcome, Remark, Status

_PASSED = ("success", "neutral", "skipped")
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        isResolved path line originalLine
        comments(first: 100) { nodes { body state author { login } } }
      }
    }
  } }
}
"""


class GitHub(Forge):
    def find(self, branch: str) -> Status | None:
        owner = self.repository.path.split("/")[0]
        found = self.api.get("/pulls", state="open", head=f"{owner}:{branch}")
        return next((_status(pull) for pull in found if pull["head"]["ref"] == branch), None)

    def open(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> Status:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        return _status(self.api.post("/pulls", fields))

    def status(self, number: int) -> Status:
        return _status(self.api.get(f"/pulls/{number}"))

    def set_body(self, number: int, body: str) -> None:
        self.api.post(f"/pulls/{number}", {"body": body}, method="PATCH")

    def checks(self, status: Status) -> list[Outcome]:
        return [_outcome(each) for each in (*self._runs(status), *self._statuses(status))]

    def failures(self, status: Status) -> Iterator[Remark]:
        for run in self._runs(status):
            if _outcome(run) != "failed":
                continue
            name, output = run["name"] or "Workflow", run.get("output", {})
            said = "\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
            yield Remark("check", name, said or f"It ended with: {run['conclusion']}.")
            if output.get("annotations_count"):
                for note in self.api.pages(f"/check-runs/{run['id']}/annotations", per_page=100):
                    if note["annotation_level"] == "failure" and note["message"]:
                        # Actions gives this path to what is about no file.
                        at = () if note["path"] == ".github" else (note["path"], note["start_line"])
                        yield Remark("check", name, note["message"], *at)
        for each in self._statuses(status):
            if _outcome(each) == "failed":
                yield Remark("check", each["context"], each["description"] or "It failed.")

    def _runs(self, status: Status) -> list[Any]:
        path = f"/commits/{status.head}/check-runs"
        try:
            return list(self.api.pages(path, key="check_runs", per_page=100))
        except ForgeError as error:
            if error.status != 403:
                raise
        # A fine-grained token cannot be given the right to read checks, but can read Actions.
        query: dict[str, Any] = {"head_sha": status.head, "per_page": 100}
        runs = self.api.pages("/actions/runs", key="workflow_runs", **query)
        oldest_first = sorted(runs, key=lambda run: run["id"])
        return list({(run["workflow_id"], run["event"]): run for run in oldest_first}.values())

    def _statuses(self, status: Status) -> Iterator[Any]:
        return self.api.pages(f"/commits/{status.head}/status", key="statuses", per_page=100)

    def comments(self, status: Status) -> Iterator[Remark]:
        for review in self.api.pages(f"/pulls/{status.number}/reviews", per_page=100):
            if review["body"] and review["state"] in ("CHANGES_REQUESTED", "COMMENTED"):
                yield Remark("comment", _login(review["user"]), review["body"])
        for thread in self._threads(status.number):
            line = thread["line"] or thread["originalLine"]
            for each in () if thread["isResolved"] else thread["comments"]["nodes"]:
                if each["state"] != "PENDING":
                    author = _login(each["author"])
                    yield Remark("comment", author, each["body"], thread["path"], line)
        for each in self.api.pages(f"/issues/{status.number}/comments", per_page=100):
            if each.get("body"):
                yield Remark("comment", _login(each["user"]), each["body"])

    def _threads(self, number: int) -> Iterator[Any]:
        url = self.repository.api_root.removesuffix("/v3") + "/graphql"
        owner, name = self.repository.path.split("/")
        variables = {"owner": owner, "name": name, "number": number, "after": None}
        for _ in range(MOST_PAGES):
            answer = self.api.post(url, {"query": _THREADS, "variables": variables})
            if errors := answer.get("errors"):
                raise ForgeError(f"GitHub did not give the review: {errors[0]['message']}")
            threads = answer["data"]["repository"]["pullRequest"]["reviewThreads"]
            yield from threads["nodes"]
            if not threads["pageInfo"]["hasNextPage"]:
                return
            variables["after"] = threads["pageInfo"]["endCursor"]
        raise ForgeError(f"The review has over {MOST_PAGES} pages of conversations.")

    def issue(self, number: int) -> tuple[str, str]:
        found = self.api.get(f"/issues/{number}")
        return found["title"], found.get("body") or ""


def _login(user: Any) -> str:
    return str((user or {}).get("login", "ghost"))


def _outcome(check: Any) -> Outcome:
    """Of a check run, a workflow run or a commit status."""
    result = check["state"] if "state" in check else check["conclusion"]
    return "pending" if result in (None, "pending") else "passed" if result in _PASSED else "failed"


def _status(pull: Any) -> Status:
    state: Any = "merged" if pull["merged_at"] else pull["state"]
    draft, body = bool(pull.get("draft")), pull["body"] or ""
    return Status(pull["number"], pull["title"], state, draft, pull["head"]["sha"], body)
