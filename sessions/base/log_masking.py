"""Keeps secrets out of a worker's log, whichever library writes to it."""

import json
import logging
import os
from contextvars import ContextVar
from datetime import UTC, datetime

from hooks_registry.secrecy.masking import Masker, Secrets
from sessions.isolation import credential_values

_masker = Masker()
current_run: ContextVar[str | None] = ContextVar("current_run", default=None)


class JsonFormatter(logging.Formatter):
    """Logs one JSON object a line. It masks first, since escaping would disguise a secret."""

    def format(self, record: logging.LogRecord) -> str:
        texts = {
            "message": record.getMessage(),
            "run_id": getattr(record, "run_id", None) or current_run.get(),
            "exception": record.exc_info and self.formatException(record.exc_info),
        }
        return json.dumps(
            {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
                "level": record.levelname.lower(),
                "logger": record.name,
                "pid": record.process,
                **{name: _masker.text(str(text)) for name, text in texts.items() if text},
            }
        )


class _MaskingFormatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter | None) -> None:
        self._inner = inner or logging.Formatter()

    def format(self, record: logging.LogRecord) -> str:
        return _masker.text(self._inner.format(record))


def install() -> None:
    learn(credential_values(os.environ))
    for handler in logging.getLogger().handlers:
        if not isinstance(handler.formatter, JsonFormatter):
            handler.setFormatter(_MaskingFormatter(handler.formatter))


def learn(secrets: Secrets) -> None:
    _masker.learn(secrets)
