"""Keeps credentials out of what the agent writes and sends, and out of what the model reads."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from pydantic import Field

from hooks_registry.builtins.file_scope import WRITING_TOOLS
from hooks_registry.calls import PASS, Answer, Call, Reaction, deny
from hooks_registry.facts.tools import PRESENT_PLAN
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link
from hooks_registry.registry.schema import Words
from hooks_registry.secrecy.credential_formats import FORMATS, find_credentials
from hooks_registry.secrecy.masking import MASK, Masker
from hooks_registry.secrecy.redaction import texts_in

# These neither write nor send their input.
_ONLY_LOOK = ("Read", "Glob", "Grep")
_LEAKED = (
    "A failed call's error holds a credential and cannot be masked, so the model was not shown "
    "it. A follow-up resumes with it masked."
)


class SecretGuard(Config):
    mask_results: bool = Field(
        True, description="Mask credentials in results before the model reads them."
    )
    harmless: Words = Field(
        [],
        title="Harmless values",
        description="Sample keys that only look like credentials. They are stored in clear.",
        examples=[["AKIAIOSFODNN7EXAMPLE"]],
    )

    def summary(self) -> str:
        masks = ", and masks them in results" if self.mask_results else ""
        return f"Denies writing or sending stored secrets and well-known credentials{masks}."


def _given_out(call: Call) -> Iterator[str]:
    """What a call writes or sends. An Edit that removes a key is welcome."""
    removed = {"old_string": None} if call.tool_name == "Edit" else {}
    return texts_in(call.tool_input | removed)


def _may_write(tool: str) -> bool:
    return tool in ("Bash", *WRITING_TOOLS) or (tool.startswith("mcp__") and tool != PRESENT_PLAN)


def _withheld(value: Any) -> Any:
    """The result with its text withheld. The CLI ignores a replacement of any other shape."""
    if isinstance(value, dict):
        return {key: item if key == "type" else _withheld(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_withheld(item) for item in value]
    return "[withheld: masking failed]" if isinstance(value, str) else value


class _Guarding:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._leaked = False

    def judge(self, call: Call) -> Answer:
        if call.tool_name in _ONLY_LOOK:
            return PASS
        for _, _, name in self._masker.spans("\n".join(_given_out(call))):
            return deny(
                f"This call holds a credential ({name}). Do not write or send its value. Read it "
                "from an environment variable where it is needed, or leave a placeholder."
            )
        return PASS

    def judge_with_masks(self, call: Call) -> Answer:
        """Also deny writing a `[secret:…]` mask, even one from an earlier attempt."""
        written = "\n".join(_given_out(call)) if _may_write(call.tool_name) else ""
        if self._masker.holds_mask(written) or FORMATS.keys() & MASK.findall(written):
            return deny(
                "This would use a [secret:…] mask in place of the real value. Use Edit on the "
                "other lines, and leave the masked ones alone. To mention one, say it in words."
            )
        return self.judge(call)

    def mask(self, wire: Mapping[str, Any]) -> Reaction:
        result = wire.get("tool_response")
        try:
            masked = self._masker.value(result)
        except Exception:
            return Reaction(new_output=_withheld(result))
        return Reaction(new_output=None if masked == result else masked)

    def check_batch(self, wire: Mapping[str, Any]) -> Reaction:
        """End the turn if a result still holds a secret, since an error cannot be masked."""
        told = texts_in([call.get("tool_response") for call in wire["tool_calls"]])
        self._leaked |= bool(self._masker.spans("\n".join(told)))
        return Reaction(end_turn=self._leaked, stop_reason=_LEAKED)

    def check_prompt(self, wire: Mapping[str, Any]) -> Reaction:
        return Reaction(block=_LEAKED if self._leaked else None)


def build(config: SecretGuard, surroundings: Surroundings) -> Link:
    find = partial(find_credentials, harmless=frozenset(config.harmless))
    masker = Masker(surroundings.secrets, parent=surroundings.masker)
    masker.finders.append(find)
    guarding = _Guarding(masker)
    if not config.mask_results:
        return Link(judge=guarding.judge, finds_secrets=find)
    reactors = {
        "PostToolUse": guarding.mask,
        "PostToolBatch": guarding.check_batch,
        "UserPromptSubmit": guarding.check_prompt,
    }
    return Link(
        judge=guarding.judge_with_masks, reactors=reactors, finds_secrets=find, masks_results=True
    )


KIND = Kind(
    name="secret_guard",
    title="Secret guard",
    description="Denies writing or sending credentials, and masks them in what the model reads.",
    config=SecretGuard,
    build=build,
)
