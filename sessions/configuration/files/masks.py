"""Importing an exported file in which secrets were replaced by masks."""

from collections.abc import Iterator

from hooks_registry.errors import Invalid
from hooks_registry.secrecy.masking import MASK, Masker
from hooks_registry.secrecy.redaction import texts_in
from sessions.configuration.files.tidy import Definition, tidy


def _masks(data: object) -> set[str]:
    return {mask[0] for text in texts_in(data) for mask in MASK.finditer(text)}


def refuse_masks_over_values(new: Definition, stored: Definition, masker: Masker) -> None:
    """Refuses to store a mask over a real value. A preview masks both, so would show no change."""
    before = tidy(stored)
    exported = _masks(masker.value(before)) - _masks(before)
    for key, part in tidy(new).items():
        if lost := sorted(_masks(part) & exported):
            raise Invalid.field(
                key,
                f"The mask {lost[0]} would replace a value that has since become a secret, and "
                "is only text. Write this part without it, or delete the secret, stop masking it "
                "in Settings and export again.",
            )


def mask_warnings(owner: str, definition: Definition) -> Iterator[str]:
    for mask in sorted(_masks(tidy(definition))):
        yield f"{owner} holds the mask {mask}, which is only text and stands for no value."
