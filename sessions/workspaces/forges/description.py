"""A pull request's body, in which the task and the agent's text can do nothing but be read."""

import re
import textwrap

from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact
from sessions.base.site import base_url
from sessions.models import Approval, Run
from sessions.workspaces.forges.repository import Repository, page_of, split_issue_url

QUOTED_CHARACTERS = 10_000
ZERO_WIDTH_SPACE = "\u200b"
_ACTIVE = re.compile(
    r"""
      (?<![a-z0-9])@(?=[\w.])                   # A mention, but not an email address.
    | (?:[#!]|\bg[hl]-)(?=\d)                   # A reference, as closing words can be configured.
    | /(?:issues|incident|work_items|pulls?|merge_requests)/(?=\d)
    | \b(?:clos|fix|resolv|implement|reopen)    # A closing word before another tracker's key.
      (?=[a-z]{0,3}[:\s]+(?:issues?\s+)?(?:\w+-\d|\[))
    | ^[ \t]*(?=/[a-z])                         # A GitLab quick action.
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE | re.ASCII,
)


def defuse(text: str) -> str:
    """Text that reads the same, but mentions nobody, closes nothing and runs no quick action."""
    return _ACTIVE.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", "\n".join(text.splitlines()))


def describe(*, run: Run, repository: Repository, masker: Masker) -> str:
    approvals = run.approvals.filter(status=Approval.Status.APPROVED).count()
    facts = [
        f"- Verify: {_verify_result(run)}",
        f"- Denials: {run.denial_count}",
        f"- Approvals: {approvals}",
        f"- [The run in Hookboard]({base_url()}/runs/{run.id})",
    ]
    parts = ["### Task", _quoted(run.prompt, masker)]
    said = run.events.filter(type="text").order_by("-seq").values_list("data", flat=True)
    own = (each["text"] for each in said.iterator(20) if not each.get("parent_tool_use_id"))
    if summary := next(own, ""):
        parts += ["### The agent's summary", _quoted(summary, masker)]
    parts += ["### The run, when this was opened", "\n".join(facts)]
    if run.issue_url:
        its_repository, number = split_issue_url(run.issue_url)
        if page_of(its_repository).lower() == repository.url.lower():
            parts.append(f"Closes #{number}")
    return str(redact("\n\n".join(parts), masker))


def _verify_result(run: Run) -> str:
    if not run.latest_attempt().spec.verify:
        return "the spec has none"
    since = run.latest_attempt().created_at
    phases = run.events.filter(type="phase", data__name="verify", ts__gte=since)
    if not (last := phases.order_by("seq").last()):
        return "**no result on record**"
    results = {"succeeded": "passed", "failed": "**failed**"}
    return results.get(last.data["status"], "**did not finish**")


def _quoted(text: str, masker: Masker) -> str:
    """A code block, so that it loads no image, hides nothing and cannot pose as the facts.

    It is also defused, since a squash merge can make the body a commit message.
    """
    lines = cut(redact(text, masker), QUOTED_CHARACTERS).strip().splitlines()
    wrapped = (
        textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False) for line in lines
    )
    inert = defuse("\n".join(wrapped)).replace("``", f"`{ZERO_WIDTH_SPACE}`{ZERO_WIDTH_SPACE}")
    return f"```text\n{inert}\n```"
