"""Masking one file's stored patch, when neither of its versions is at hand to compare again."""

import base64
import re
import zlib

from hooks_registry.secrecy.masking import MASK, Masker
from sessions.base.stored_masking import masked_bytes

_BINARY = re.compile(rb"(?m)^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:.+\n)+\n)+")
_BLOCK = re.compile(rb"(?:literal|delta) \d+\n((?:.+\n)+)")


def without_binary_data(patch: bytes) -> bytes:
    return _BINARY.sub(b"Binary files differ\n", patch)


def masked_patch(patch: bytes, masker: Masker) -> bytes:
    blocks = (block for binary in _BINARY.findall(patch) for block in _BLOCK.findall(binary))
    if any(masked_bytes(version, masker) != version for version in map(_unpacked, blocks)):
        patch = without_binary_data(patch)
    lines = patch.decode(errors="surrogateescape").split("\n")
    # A secret of several lines is whole only in the old or the new text, without the signs.
    for other_sign in "-+":
        side = [at for at, line in enumerate(lines) if not line.startswith(other_sign)]
        text = _masked_by_line("\n".join(lines[at][1:] for at in side), masker)
        for at, line in zip(side, text.split("\n"), strict=False):
            lines[at] = lines[at][:1] + line
    return "\n".join(lines).encode(errors="surrogateescape")


def _masked_by_line(text: str, masker: Masker) -> str:
    """Each line of a secret gets a mask, so that the hunks keep their lengths."""
    for partly_masked, whole in masker.around_other_secrets():
        text = text.replace(partly_masked, "\n".join([whole] * (partly_masked.count("\n") + 1)))
    masks = (mask.span() for mask in MASK.finditer(text) if masker.holds_mask(mask[0]))
    in_a_mask = {at for span in masks for at in range(*span)}
    pieces, done = [], 0
    for start, end, name in masker.spans(text):
        if not {start, end - 1} <= in_a_mask:
            lines = text.count("\n", start, end) + 1
            pieces += [text[done:start], "\n".join([f"[secret:{name}]"] * lines)]
            done = end
    return "".join(pieces) + text[done:]


def _unpacked(block: bytes) -> bytes:
    """Git deflates a version, and writes it in base85 with a length before each line."""
    packed = b"".join(base64.b85decode(line[1:]) for line in block.splitlines())
    return zlib.decompressobj().decompress(packed)
