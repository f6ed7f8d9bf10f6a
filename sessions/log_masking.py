"""Keeps secrets out of a worker's log, whichever library writes to it."""

import logging
import os
from collections.abc import Mapping

from hooks_registry.masking import Masker
from sessions.isolation import credential_values

_masker = Masker()


class _MaskingFormatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter | None) -> None:
        self._inner = inner or logging.Formatter()

    def format(self, record: logging.LogRecord) -> str:
        return _masker.text(self._inner.format(record))


def install() -> None:
    learn(credential_values(os.environ))
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_MaskingFormatter(handler.formatter))


def learn(secrets: Mapping[str, str]) -> None:
    _masker.learn(secrets)
