"""A pull request's body, in which the task and the agent's text can do nothing but be read."""

import re
import textwrap

from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact
from sessions.base.site import base_url
from sessions.models import Approval, Run
from sessions.workspaces.forges.repository import Repository, page_of, split_issue_url
from sessions.workspaces.verify_result import verify_result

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
_FACTS = re.compile(
    r"### At the latest push\r?\n\r?\n"
    r"- Verify: (?:passed|the spec has none|\*\*(?:failed|was cut short|did not run)\*\*)\r?\n"
    r"- Denials: \d+\r?\n- Approvals: \d+(?:\r?\n- \[Run \w+ in Hookboard\]\([^\s)]+\))+"
)


def defuse(text: str) -> str:
    """Text that reads the same, but mentions nobody, closes nothing and runs no quick action."""
    return _ACTIVE.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", "\n".join(text.splitlines()))


def describe(*, run: Run, repository: Repository, masker: Masker) -> str:
    parts = ["### Task", _quoted(run.prompt, masker)]
    said = run.events.filter(type="text").order_by("-seq").values_list("data", flat=True)
    own = (each["text"] for each in said.iterator(20) if not each.get("parent_tool_use_id"))
    if summary := next(own, ""):
        parts += ["### The agent's summary", _quoted(summary, masker)]
    parts += [_facts(run)]
    if run.issue_url:
        its_repository, number = split_issue_url(run.issue_url)
        if page_of(its_repository).lower() == repository.url.lower():
            parts.append(f"Closes #{number}")
    return str(redact("\n\n".join(parts), masker))


def with_new_facts(body: str, *, run: Run) -> str:
    """The body, with the facts as of `run`'s push. Facts that a person has edited stay."""
    # The last, since the quoted texts come first and could imitate them.
    for found in list(_FACTS.finditer(body))[-1:]:
        return body[: found.start()] + _facts(run) + body[found.end() :]
    return body


def _facts(run: Run) -> str:
    """The result of `run`'s verify, and the counts of all runs that pushed to its pull request."""
    shared = Run.objects.filter(pull_request__runs=run).order_by("created_at")
    runs, result = list(shared) or [run], verify_result(run=run)
    approvals = Approval.objects.filter(run__in=runs, status=Approval.Status.APPROVED)
    verify = {None: "the spec has none", "passed": "passed"}.get(result, f"**{result}**")
    lines = [
        "### At the latest push\n",
        f"- Verify: {verify}",
        f"- Denials: {sum(each.denial_count for each in runs)}",
        f"- Approvals: {approvals.count()}",
        *(f"- [Run {each.id.hex[:8]} in Hookboard]({base_url()}/runs/{each.id})" for each in runs),
    ]
    return "\n".join(lines)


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
