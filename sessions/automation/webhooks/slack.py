"""A delivery as a Slack message. What an agent or a person wrote goes only in plain-text blocks."""

import re
from html import escape
from typing import Any

# Escaped, a character takes up to five, and a block holds 3,000.
_SHOWN = 560
_BARE_LINK_OR_MENTION = re.compile(r"@|:(?=//)|(?<=\w)\.(?=[^\W\d]{2})")


def slack_message(event: str, data: dict[str, Any]) -> dict[str, Any]:
    headline, details = _wording(event, data)
    text = f"{escape(headline, quote=False)} <{escape(data['url'])}|Open in Hookboard>"
    blocks = [{"type": "mrkdwn", "text": text, "verbatim": True}]
    blocks += [{"type": "plain_text", "text": _inert(d), "emoji": False} for d in details if d]
    return {
        "text": text,
        "blocks": [{"type": "section", "text": block} for block in blocks],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _inert(text: str) -> str:
    shown = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
    # Some clients link a bare address or name even in plain text. A zero-width space breaks it.
    return escape(_BARE_LINK_OR_MENTION.sub("\\g<0>\u200b", shown), quote=False)


def _wording(event: str, data: dict[str, Any]) -> tuple[str, list[str | None]]:
    if event == "test":
        return "This is a test from Hookboard.", []
    if event == "schedule.skipped":
        return f"The schedule {data['schedule']['name']} skipped a time.", [
            data["schedule"]["reason"]
        ]
    run = data["run"]
    subject = f"A {'scripted ' if run['scripted'] else ''}run of {run['spec']}"
    if event.startswith("approval."):
        asked = data["approval"]
        call = f"{asked['tool_name']} {asked['input']}"
        needed = "\n".join(
            f"{each['hook']} needs {each['missing']} more from {' or '.join(each['groups'])}."
            for each in asked.get("approvers", ())
            if each["missing"]
        )
        signed = f"{data['by']} has approved." if "by" in data else None
        details = [call, "\n".join(asked["reasons"]), signed, needed]
        return f"{subject} is waiting for {'another' if signed else 'an'} answer.", details
    ended = {"cancelled": "was cancelled", "lost": "was lost"}.get(run["state"], run["state"])
    cost = "" if run["cost_usd"] is None else f", ${run['cost_usd']:.2f}"
    denials = "\n".join(
        f"Denied {row['count']}× {row['tool_name']}: {row['reason']}" for row in data["denials"]
    )
    return (
        f"{subject} {ended}: {run['denial_count']} denied{cost}.",
        [run["error"], data["summary"], denials],
    )
