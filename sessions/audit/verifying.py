"""Checks an export, a line at a time, with nothing but public keys. Importable without Django."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sessions.audit.signing import FORMAT, UNSEALED_FIELDS, digest, is_signed, sha256

_ENDING = re.compile(rb',"signature":"([0-9a-f]{128})"\}')
_ENDING_LENGTH = 144
_UNKNOWN_KEY = "If the encryption key was replaced, give the earlier public key with --earlier-key."


class Fault(NamedTuple):
    line: int
    problem: str


class Verification:
    """One pass over an export. Once `faults` has yielded nothing, `start` and `end` describe it.

    The lines' signatures show whether the file is as it was exported, and reading stops where it
    is not. The entries' seals and digests show whether the database was as it had been sealed.
    """

    def __init__(self, public_keys: Sequence[str]) -> None:
        self._keys = list(dict.fromkeys(public_keys))
        self.start: dict[str, Any] = {}
        self.end: dict[str, Any] = {}
        self._signature, self._next, self._hash = "", 1, None

    def faults(self, lines: Iterable[bytes]) -> Iterator[Fault]:
        number = 0
        for number, raw in enumerate(lines, 1):
            text = raw.removeprefix(codecs.BOM_UTF8 if number == 1 else b"").rstrip(b"\r\n")
            if problem := self._why_not_as_exported(text):
                yield Fault(number, problem)
                return
            if problem := self._why_not_as_sealed(json.loads(text)):
                yield Fault(number, problem)
        if not self.end:
            cause = "The file is cut off: its end is missing." if number else "The file is empty."
            yield Fault(number + 1, cause)

    def _why_not_as_exported(self, text: bytes) -> str | None:
        if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "The file was saved as UTF-16. Convert it to UTF-8."
        if not text.strip():
            return "It is blank, and an export has no blank lines."
        if self.end:
            return "It was added after the end of the export."
        if not (ending := _ENDING.fullmatch(text[-_ENDING_LENGTH:])):
            return "It does not end in a signature: it is cut off, reformatted or no export's."
        signature, words = ending[1].decode(), (self._signature, sha256(text[:-_ENDING_LENGTH]))
        # An earlier export of this installation is signed throughout by the key of its day.
        for key in [self.start["public_key"]] if self.start else self._keys:
            if is_signed(key, signature, "line", *words):
                self._signature = signature
                return None
        if self.start:
            return "It was edited, moved or repeated, or a line before it was removed."
        if not text.startswith(b'{"kind":"start"'):
            return "It is not the start of an export: lines were removed, moved or edited."
        return "It was edited, or the file was signed with another key."

    def _why_not_as_sealed(self, line: dict[str, Any]) -> str | None:
        if not self.start:
            self.start, self._next = line, line["first"]
            return None if line["format"] == FORMAT else "A newer Hookboard made this export."
        if "seq" not in line:
            self.end = line
            return self._why_missing(line["last"] + 1)
        entry_hash = digest({key: line[key] for key in line if key not in UNSEALED_FIELDS})
        problem = self._why_missing(line["seq"]) or self._why_untrue(line, entry_hash)
        self._next, self._hash = line["seq"] + 1, line["hash"]
        return problem

    def _why_missing(self, seq: int) -> str | None:
        if seq == self._next:
            return None
        if seq == self._next + 1:
            return f"Entry {self._next} was deleted from the database."
        return f"Entries {self._next} to {seq - 1} were deleted from the database."

    def _why_untrue(self, line: dict[str, Any], entry_hash: str) -> str | None:
        entry = f"Entry {line['seq']}"
        sealed = any(is_signed(key, line["seal"], "entry", entry_hash) for key in self._keys)
        if not sealed or entry_hash != line["hash"]:
            return f"{entry} was changed in the database, or another key sealed it. {_UNKNOWN_KEY}"
        if self._hash not in (None, line["previous"]):
            return f"{entry} does not follow from the entry before it."
        if line["kind"] == "break":
            return f"{entry} records that the chain's end was changed or deleted in the database."
        if line["kind"] == "key" and line["earlier_key"] not in self._keys:
            return f"{entry} continues a chain that an unknown key signed. {_UNKNOWN_KEY}"
        if "tampered" in line:
            numbers = ", ".join(map(str, line["tampered"]))
            return f"{entry} found the row of entry {numbers} changed in the database."
        # Only a later entry is sure to be in the file, where its own seal is checked.
        if not line["row"] or line.get("superseded_by", 0) > line["seq"]:
            return None
        if "content" not in line:
            return f"{entry}: {line['row']} was deleted from the database after it was sealed."
        if digest(line["content"], line["salt"]) != line["digest"]:
            return f"{entry}: {line['row']} was changed in the database after it was sealed."
        return None
