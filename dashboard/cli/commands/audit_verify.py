"""`hookboard audit verify`. Given a key, it needs no database or data folder."""

import re
import sys
from itertools import islice
from pathlib import Path

from dashboard.installation import SetupError, data_dir, variable
from sessions.audit.signing import Signer, used_keys
from sessions.audit.verifying import Verification

MOST_FAULTS = 100


def run(*, file: Path, key: str | None, earlier_key: list[str]) -> int:
    own = _installations_keys() if key is None else [_public_key(key)]
    verification = Verification([*own, *map(_public_key, earlier_key)])
    try:
        with sys.stdin.buffer if str(file) == "-" else file.expanduser().open("rb") as lines:
            faults = list(islice(verification.faults(lines), MOST_FAULTS))
    except OSError as error:
        raise SetupError(f"Cannot read {file} ({error.strerror}).") from None
    for fault in faults:
        print(f"Bad line {fault.line}: {fault.problem}")
    if len(faults) == MOST_FAULTS:
        print("The rest of the file was not checked.")
    if faults:
        return 1
    start, end = verification.start, verification.end
    entries = f"entries {start['first']} to {end['last']}" if end["hash"] else "no entries"
    since = f" since {start['since'][:16]} UTC" if start["since"] else ""
    print(f"Whole and unchanged: {entries}{since}, exported at {start['exported_at'][:19]} UTC.")
    if end["hash"]:
        print(f"The hash of entry {end['last']} is {end['hash']}.")
    return 0


def _public_key(given: str) -> str:
    """A key, or the name of a file that holds one."""
    text = given.strip()
    if not _is_key(text):
        try:
            text = Path(text).expanduser().read_text("utf-8-sig", errors="replace").strip()
        except OSError:
            text = ""
    if not _is_key(text):
        raise SetupError(
            "A public key is the 64 hex digits that `hookboard audit key` prints, or a file that "
            "holds them."
        )
    return text.lower()


def _is_key(text: str) -> bool:
    return re.fullmatch("[0-9a-fA-F]{64}", text) is not None


def _installations_keys() -> list[str]:
    """Read without Django's settings, which would make a new installation where there is none."""
    try:
        stored = data_dir() / "encryption.key"
        signer = Signer(variable("HOOKBOARD_ENCRYPTION_KEY") or stored.read_text("utf-8").strip())
        return [signer.public_key, *used_keys(data_dir())]
    except (OSError, ValueError):
        raise SetupError(
            f"{data_dir()} holds no installation's key. Give the public key with --key: "
            "`hookboard audit key` prints it where Hookboard runs."
        ) from None
