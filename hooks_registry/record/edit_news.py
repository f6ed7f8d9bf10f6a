"""Telling the model of a person's edit. Its conversation keeps the call as it was written."""

import json

from hooks_registry.calls import changed_fields
from hooks_registry.decisions import ChainDecision
from hooks_registry.secrecy.masking import Masker

MAX_CHARACTERS = 8_000


def edit_news(decision: ChainDecision, masker: Masker) -> str:
    if not decision.edited:
        return ""
    final = decision.call.tool_input
    changed = {name: final.get(name) for name in changed_fields(decision.first_input, final)}
    fields = json.dumps(masker.value(changed), ensure_ascii=False)
    if len(fields) > MAX_CHARACTERS:
        fields = f"{fields[:MAX_CHARACTERS]}… (cut; the changed fields are {', '.join(changed)})"
    outcome = "It runs" if decision.verdict == "allow" else "It was denied"
    return (
        f"A person edited this call's input before approving it. {outcome} with these values in "
        f"place of yours: {fields}"
    )
