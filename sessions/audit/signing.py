"""The audit's keys, digests and signatures. Importable without Django."""

import hashlib
import hmac
import json
from base64 import urlsafe_b64decode
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

FORMAT = 1
UNSEALED_FIELDS = ("hash", "seal", "salt", "content", "superseded_by", "signature")
"""What an export adds to an entry. All of a line's other fields are in the entry's hash."""
_USED_KEYS = "audit-public-keys"


class Signer:
    """An Ed25519 key derived from the encryption key, which processes and backups share already."""

    def __init__(self, encryption_key: str) -> None:
        seed = hmac.digest(urlsafe_b64decode(encryption_key), b"hookboard audit", "sha256")
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    def sign(self, *words: object) -> str:
        """The first word names the purpose, so that no signature serves another."""
        return self._key.sign(_message(words)).hex()


def is_signed(public_key: str, signature: str, *words: object) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        key.verify(bytes.fromhex(signature), _message(words))
    except (InvalidSignature, ValueError):
        return False
    return True


def _message(words: tuple[object, ...]) -> bytes:
    return " ".join(["hookboard-audit", *map(str, words)]).encode()


def used_keys(data_dir: Path) -> list[str]:
    """Public keys that signed here. Not in the database, whose writers must not add their own."""
    file = data_dir / _USED_KEYS
    return file.read_text(encoding="utf-8").split() if file.exists() else []


def remember_key(data_dir: Path, public_key: str) -> None:
    if public_key not in used_keys(data_dir):
        with (data_dir / _USED_KEYS).open("a", encoding="utf-8") as file:
            file.write(f"{public_key}\n")


def as_json(value: Any, *, sort_keys: bool = False) -> str:
    return json.dumps(value, sort_keys=sort_keys, separators=(",", ":"), default=_as_text)


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return str(value)


def _number(text: str) -> int | float:
    """PostgreSQL gives 1e30 back as a whole number, and -0.0 as 0.0."""
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral_value() else float(text)


def digest(value: Any, salt: str = "") -> str:
    """The same for a value whichever database stored it, and once it is read from an export."""
    plain = json.loads(as_json(value), parse_float=_number)
    return sha256((salt + as_json(plain, sort_keys=True)).encode())


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
