"""The modules that a function hook gets beside the interpreter's own."""

import shlex
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib import parse

from pydantic_monty import NOT_HANDLED, ClassInstance, ExternalModule

from hooks_registry.code.functions.source import SDK

MAX_ARGUMENTS = 100_000
"""Characters and items in the arguments of one call of a supplied function."""
MAX_SUPPLIED_SECONDS = 0.5
"""Processor time in our own process, for all such calls of one hook call together."""

_URL_FUNCTIONS = (
    "parse_qs parse_qsl quote quote_plus unquote unquote_plus urldefrag urlencode urljoin "
    "urlparse urlsplit urlunparse urlunsplit"
)
_URL_PARTS = ("hostname", "username", "password")

# It runs in the interpreter, where the limits hold for `%` too.
_LOGGING = """
import sys
NOTSET, DEBUG, INFO, WARNING, WARN, ERROR, CRITICAL = 0, 10, 20, 30, 30, 40, 50
_NAMES = {10: "DEBUG", 20: "INFO", 30: "WARNING", 40: "ERROR", 50: "CRITICAL"}
def log(level, msg, *args, **options):
    values = args[0] if len(args) == 1 and isinstance(args[0], dict) else args
    try:
        text = str(msg) % values if args else str(msg)
    except (TypeError, ValueError, KeyError):
        text = f"{msg} {args}"
    print(f"{_NAMES.get(level, level)}: {text}")
def _at(level):
    return lambda msg, *args, **options: log(level, msg, *args)
debug, info, warning, error, critical = _at(10), _at(20), _at(30), _at(40), _at(50)
warn, exception = warning, error
def basicConfig(*args, **options):
    pass
class Logger:
    def __init__(self, name="root"):
        self.name, self.log, self.debug, self.info = name, log, debug, info
        self.warning, self.warn, self.error, self.exception = warning, warning, error, error
        self.critical, self.setLevel, self.addHandler = critical, basicConfig, basicConfig
        self.setFormatter = basicConfig
    def isEnabledFor(self, level):
        return True
def getLogger(name="root", *args, **options):
    return Logger(name)
StreamHandler = NullHandler = Formatter = getLogger
"""


class _ParsedUrl(ClassInstance):
    def convert_value(self, /, name: str, value: Any) -> Any:
        return _for_interpreter(value)

    def call_method(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        _check_size([args, kwargs])
        return super().call_method(name, args, kwargs)


def _for_interpreter(value: Any) -> Any:
    if not isinstance(value, parse.ParseResult | parse.SplitResult):
        return value
    return _ParsedUrl(
        value,
        eager_attrs=[*value._fields, *_URL_PARTS],
        lazy_attrs=["port"],  # It raises for a port that is no number.
        allowed_methods=["geturl", "_replace", "_asdict"],
    )


def _check_size(pending: list[Any]) -> None:
    """Counts a shared item each time, as `str()` of it would."""
    size = 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, list | tuple | set | frozenset):
            pending += value if len(value) <= MAX_ARGUMENTS else ()
        elif not isinstance(value, str | bytes | int | float | None):
            raise TypeError("this function takes only text, numbers, lists and dicts")
        size += len(value) if hasattr(value, "__len__") else len(repr(value))
        if size > MAX_ARGUMENTS:
            raise ValueError(f"this function takes at most {MAX_ARGUMENTS:,} characters")


class SuppliedModules:
    """The modules for one call. `shlex` and `urllib.parse` are Python's own, run in our process."""

    def __init__(self, sdk_names: Sequence[str]) -> None:
        self._sdk_names = sdk_names
        self._spent = 0.0

    def by_name(self) -> dict[str, Callable[[], ExternalModule]]:
        return {"shlex": self._shlex, "urllib": self._urllib, SDK: self._sdk}

    def _shlex(self) -> ExternalModule:
        return self._module(shlex, "join quote split")

    def _urllib(self) -> ExternalModule:
        return ExternalModule({"parse": self._module(parse, _URL_FUNCTIONS)})

    def _sdk(self) -> ExternalModule:
        # The SDK's hook types are TypedDicts, so calling one makes a dict.
        names: dict[str, Any] = dict.fromkeys(self._sdk_names, dict)
        return ExternalModule({**names, "types": ExternalModule(names)})

    def _module(self, module: object, names: str) -> ExternalModule:
        functions = {name: getattr(module, name) for name in names.split()}
        return ExternalModule({name: partial(self._call, f) for name, f in functions.items()})

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self._spent > MAX_SUPPLIED_SECONDS:
            raise TimeoutError(f"shlex and urllib.parse took over {MAX_SUPPLIED_SECONDS:g} s")
        started = time.thread_time()
        try:
            _check_size([args, kwargs])
            return _for_interpreter(function(*args, **kwargs))
        finally:
            self._spent += time.thread_time() - started


def answer_os_call(*, name: str, args: tuple[Any, ...], **others: Any) -> Any:
    """The interpreter looks for a module's file through this. All else that it asks is refused."""
    if name == "Path.read_text" and str(args[0]).endswith("/logging/__init__.py"):
        return _LOGGING
    return NOT_HANDLED
