"""The modules that a function hook gets beside the interpreter's own."""

import inspect
import re
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any
from urllib import parse

from pydantic_monty import NOT_HANDLED, ExternalModule

from hooks_registry.code.functions.source import SDK

MAX_ARGUMENTS = 100_000
"""Characters and items in the arguments of one call of a supplied function."""
MAX_SUPPLIED_SECONDS = 0.5
"""Processor time in our own process, for all such calls of one hook call together."""

_URL_FUNCTIONS = (
    "parse_qs parse_qsl quote quote_plus unquote unquote_plus urldefrag urlencode urljoin "
    "urlparse urlsplit urlunparse urlunsplit"
)
# Other codecs, such as punycode, take quadratic time.
_ENCODINGS = re.compile(
    r"(?i)utf[-_]?(8|16|32)|(us-)?ascii|latin[-_]?1|iso[-_]?8859[-_]\d+|cp125\d"
)
_CONTAINERS = (dict, list, tuple, set, frozenset)
_signature = cache(inspect.signature)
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
# The interpreter has no properties, so a port that is no number is an attribute that is missing.
_URLLIB_PARSE = """
import urllib_on_host as _host
from urllib_on_host import *
class ParseResult:
    def __init__(self, parts):
        self._parts = parts
        self._fields = tuple(parts)
        for name, value in (parts | _host.of_netloc(parts["netloc"])).items():
            setattr(self, name, value)
    def __iter__(self):
        return iter(self._parts.values())
    def __getitem__(self, index):
        return tuple(self._parts.values())[index]
    def __eq__(self, other):
        return tuple(self) == tuple(other)
    def __repr__(self):
        return f"ParseResult({self._parts})"
    def _asdict(self):
        return dict(self._parts)
    def _replace(self, **parts):
        return ParseResult(self._parts | parts)
    def geturl(self):
        return (urlunparse if "params" in self._parts else urlunsplit)(self)
def _named(names, parts):
    return ParseResult(dict(zip(names.split(), parts)))
def urlparse(*args, **options):
    return _named("scheme netloc path params query fragment", _host.urlparse(*args, **options))
def urlsplit(*args, **options):
    return _named("scheme netloc path query fragment", _host.urlsplit(*args, **options))
def urlunparse(parts):
    return _host.urlunparse(tuple(parts))
def urlunsplit(parts):
    return _host.urlunsplit(tuple(parts))
"""
_FILES = {"logging": _LOGGING, "urllib": "", "urllib/parse": _URLLIB_PARSE}


def _of_netloc(netloc: str) -> dict[str, object]:
    url = parse.SplitResult("", netloc, "", "", "")
    parts: dict[str, object] = {name: getattr(url, name) for name in _URL_PARTS}
    with suppress(ValueError):
        parts["port"] = url.port
    return parts


def _check_size(pending: list[Any]) -> None:
    """Counts a shared item each time, as `str()` of it would."""
    size = 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, _CONTAINERS):
            pending += value if len(value) <= MAX_ARGUMENTS else ()
        elif not isinstance(value, str | bytes | int | float | None):
            raise TypeError("this function takes only text, numbers, lists and dicts")
        size += len(value) if hasattr(value, "__len__") else len(repr(value))
        if size > MAX_ARGUMENTS:
            raise ValueError(f"this function takes at most {MAX_ARGUMENTS:,} characters")


def _check_growth(given: dict[str, Any]) -> None:
    """Refuses the options with which small arguments cost much time or memory."""
    if (encoding := given.get("encoding")) and not _ENCODINGS.fullmatch(encoding):
        raise ValueError(f"this function does not take the encoding {encoding:.40}")
    if given.get("doseq"):
        query = given["query"]
        pairs = query.items() if isinstance(query, dict) else query
        # Each key is written once for each of its values.
        _check_size([[key] * len(one) for key, one in pairs if isinstance(one, _CONTAINERS)])


class SuppliedModules:
    """The modules for one call. `shlex` and `urllib.parse` are Python's own, run in our process."""

    def __init__(self, sdk_names: Sequence[str]) -> None:
        self._sdk_names = sdk_names
        self._spent = 0.0

    def by_name(self) -> dict[str, Callable[[], ExternalModule]]:
        return {"shlex": self._shlex, "urllib_on_host": self._urllib, SDK: self._sdk}

    def _shlex(self) -> ExternalModule:
        return self._module(shlex, "join quote split")

    def _urllib(self) -> ExternalModule:
        return self._module(parse, _URL_FUNCTIONS, of_netloc=_of_netloc)

    def _sdk(self) -> ExternalModule:
        # The SDK's hook types are TypedDicts, so calling one makes a dict.
        names: dict[str, Any] = dict.fromkeys(self._sdk_names, dict)
        return ExternalModule({**names, "types": ExternalModule(names)})

    def _module(self, module: object, names: str, **more: Callable[..., Any]) -> ExternalModule:
        functions = {name: getattr(module, name) for name in names.split()} | more
        return ExternalModule({name: partial(self._call, f) for name, f in functions.items()})

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self._spent > MAX_SUPPLIED_SECONDS:
            raise TimeoutError(f"shlex and urllib.parse took over {MAX_SUPPLIED_SECONDS:g} s")
        started = time.thread_time()
        try:
            _check_size([args, kwargs])
            _check_growth(_signature(function).bind(*args, **kwargs).arguments)
            return function(*args, **kwargs)
        finally:
            self._spent += time.thread_time() - started


def answer_os_call(*, name: str, args: tuple[Any, ...], **others: Any) -> Any:
    """The interpreter looks for a module's file through this. All else that it asks is refused."""
    for module, text in _FILES.items():
        if name == "Path.read_text" and str(args[0]).endswith(f"/{module}/__init__.py"):
            return text
    return NOT_HANDLED
