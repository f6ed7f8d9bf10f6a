"""GitLab, through /api/v4. Its merge requests are known by their `iid`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hooks_registry.secrecy.redaction import redact
from sessions.configuration.secrets import current_masker
from sessions.workspaces.forges.api_client import ForgeError
from sessions.workspaces.forges.interface import Forge, Outcome, Remark, Status

_OUTCOMES: dict[str, Outcome] = {"success": "passed", "failed": "failed", "canceled": "failed"}
_LOG_LINES, _LOGS = 60, 10
_LOG_CONTROLS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|section_(?:start|end):\d+:\S+|\r")


class GitLab(Forge):
    def find(self, branch: str) -> Status | None:
        for each in self.api.pages("/merge_requests", state="opened", source_branch=branch):
            if each["source_project_id"] == each["target_project_id"]:
                return _status(each)
        return None

    def open(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> Status:
        title = f"Draft: {title}" if draft else title
        fields = {"source_branch": branch, "target_branch": base, "title": title}
        return _status(self.api.post("/merge_requests", {**fields, "description": body}))

    def status(self, number: int) -> Status:
        return _status(self.api.get(f"/merge_requests/{number}"))

    def set_body(self, number: int, body: str) -> None:
        self.api.post(f"/merge_requests/{number}", {"description": body}, method="PUT")

    def _pipeline(self, status: Status) -> Any:
        """It may be of a trial merge, so it cannot be looked up by the branch's commit."""
        return self.api.get(f"/merge_requests/{status.number}").get("head_pipeline")

    def checks(self, status: Status) -> list[Outcome]:
        pipeline = self._pipeline(status)
        if not pipeline or pipeline["status"] == "skipped":
            return []
        return [_OUTCOMES.get(pipeline["status"], "pending")]

    def failures(self, status: Status) -> Iterator[Remark]:
        if not (pipeline := self._pipeline(status)):
            return
        path = f"/pipelines/{pipeline['id']}"
        jobs = self.api.pages(f"{path}/jobs", scope="failed", per_page=100)
        failed = [job for job in jobs if not job["allow_failure"]]
        for place, job in enumerate(failed):
            log = self._log(job["id"]) if place < _LOGS else ""
            yield Remark("check", job["name"], log or job.get("failure_reason") or "It failed.")
        if failed:
            yield from self._failed_tests(path)
        elif _OUTCOMES.get(pipeline["status"]) == "failed":
            # As when a child pipeline or an outside service failed.
            yield Remark("check", "Pipeline", f"Its status is {pipeline['status']}.")

    def _log(self, job: int) -> str:
        """Its end, which usually names the files and lines. A log may have been erased."""
        with suppress(ForgeError):
            log = _LOG_CONTROLS.sub("", self.api.text(f"/jobs/{job}/trace"))
            # Masked before it is cut, or the end of a secret of several lines would stay.
            return "\n".join(redact(log, current_masker()).strip().splitlines()[-_LOG_LINES:])
        return ""

    def _failed_tests(self, pipeline: str) -> Iterator[Remark]:
        for suite in self.api.get(f"{pipeline}/test_report")["test_suites"]:
            for case in suite["test_cases"]:
                if case["status"] in ("failed", "error"):
                    said = f"{case['name']}\n{case.get('system_output') or ''}".strip()
                    yield Remark("check", suite["name"], said, case.get("file") or "")

    def comments(self, status: Status) -> Iterator[Remark]:
        for thread in self.api.pages(f"/merge_requests/{status.number}/discussions", per_page=100):
            for note in thread["notes"]:
                if not (note["system"] or note.get("resolved")):
                    at = note.get("position") or {}
                    path = at.get("new_path") or at.get("old_path") or ""
                    line = at.get("new_line") or at.get("old_line")
                    yield Remark("comment", note["author"]["username"], note["body"], path, line)

    def issue(self, number: int) -> tuple[str, str]:
        found = self.api.get(f"/issues/{number}")
        return found["title"], found["description"] or ""


def _status(request: Any) -> Status:
    # "locked" lasts while it is being merged.
    state: Any = request["state"] if request["state"] in ("merged", "closed") else "open"
    draft, body = bool(request.get("draft")), request["description"] or ""
    return Status(request["iid"], request["title"], state, draft, request["sha"] or "", body)
