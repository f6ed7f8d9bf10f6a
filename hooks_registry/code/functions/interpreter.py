"""Runs a function hook in pydantic-monty: a fresh interpreter, in a subprocess, for each call."""

import asyncio
import atexit
import json
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from pydantic_monty import (
    Monty,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySession,
    MontySyntaxError,
    ResourceLimits,
)

from hooks_registry.calls import Call, State
from hooks_registry.code.event_links import MAX_ANSWER_BYTES, too_large
from hooks_registry.code.functions.line_marks import LINE
from hooks_registry.code.functions.source import (
    CodeProblem,
    FunctionSource,
    UnusableCode,
    read_source,
    tidied,
)
from hooks_registry.code.functions.supplied import SuppliedModules, answer_os_call
from hooks_registry.links import HookFault

MAX_SECONDS = 1.0
MAX_MEMORY = 64 * 2**20
MAX_STATE = 64 * 2**10
"""Bytes of JSON."""
MAX_LOG = 8_000
"""Characters that are kept of what one call prints."""
_MAX_PRINTED = 100_000
"""More than is kept, so that a secret at the cut is still whole when it is masked."""
MAX_SUPPLIED_CALLS = 1000
MAX_AT_ONCE = 64

_LIMITS: ResourceLimits = {
    "max_feed_duration_secs": MAX_SECONDS,
    "max_memory": MAX_MEMORY,
    "max_recursion_depth": 200,
    "max_suspensions": MAX_SUPPLIED_CALLS,
}
# JSON is made inside the interpreter, so that the limits hold for it too.
_CALLER = """
{}__answer = {}(*__arguments)
if __type(__answer).__name__ == "coroutine":
    __answer = await __answer
import json as __json
__answer = __json.dumps(__answer, allow_nan=False)
__answer, __json.dumps(__arguments[2]["state"], allow_nan=False, separators=(",", ":"))
"""
_NOT_JSON = {6: "gave a malformed answer", 7: "left a state that is not JSON"}
"""What a failure means, by its line in `_CALLER`."""

_threads = ThreadPoolExecutor(MAX_AT_ONCE, thread_name_prefix="function-hook")
_starting = threading.Lock()


@cache
def _started_pool() -> Monty:
    pool = Monty(
        max_processes=MAX_AT_ONCE + 8,  # Checking a hook's code takes one too.
        checkout_timeout=10,
        request_timeout=30,
        # By the wall clock, a busy machine would deny ordinary calls.
        execution_clock="cpu" if sys.platform == "linux" else "wall",
    ).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def _pool() -> Monty:
    with _starting:
        return _started_pool()


@dataclass(frozen=True)
class Returned:
    """What one call of a function hook came to."""

    output: object
    state: State
    log: str


class _Printed:
    def __init__(self) -> None:
        self.text = ""

    def add(self, stream: str, text: str) -> None:
        self.text += text[: _MAX_PRINTED - len(self.text)]


async def run_function(
    source: FunctionSource, call: Call, wire: Mapping[str, Any], context: Mapping[str, Any]
) -> Returned:
    """Raises `HookFault`. It waits on a thread, so a slow hook does not hold the event loop."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_threads, _run, source, call, wire, context)


def _run(
    source: FunctionSource, call: Call, wire: Mapping[str, Any], context: Mapping[str, Any]
) -> Returned:
    printed = _Printed()
    arguments = [_in_key_order(wire), wire.get("tool_use_id") or None, context]
    # The SDK's examples log through a `logger` that is made far above the function.
    logger = "import logging as logger; " if "logger" in source.undefined else ""
    try:
        with _pool().checkout(
            limits=_LIMITS,
            os_policy={"datetime": call.at, "sleep": "zero", "random_start": {"seed": call.seed}},
            external_modules=SuppliedModules(source.sdk_names).by_name(),
        ) as session:
            try:
                output, state = session.feed_run(
                    source.text + _CALLER.format(logger, source.function),
                    inputs={"__arguments": arguments, "__type": type, LINE: {0: 0}},
                    print_callback=printed.add,
                    cwd=call.cwd,
                    os=answer_os_call,
                )
            except MontyError as error:
                raise _fault(error, source, session) from None
        return Returned(_read_output(output), _read_state(state), printed.text)
    except HookFault as fault:
        fault.log = printed.text
        raise


def _in_key_order(value: object) -> object:
    """PostgreSQL keeps no order of keys, and a replay must give a hook what the run gave it."""
    if isinstance(value, Mapping):
        return {key: _in_key_order(value[key]) for key in sorted(value)}
    return list(map(_in_key_order, value)) if isinstance(value, list) else value


def _read_output(text: str) -> object:
    if len(text) > MAX_ANSWER_BYTES:
        raise too_large()
    return json.loads(text)


def _read_state(text: str) -> State:
    if len(text) > MAX_STATE:
        raise HookFault(f"left a state of more than {MAX_STATE // 2**10} KiB")
    if not isinstance(state := json.loads(text), dict):
        raise HookFault("left a state that is not a dict")
    return state


def _lines(error: MontyError) -> list[int]:
    """The hook's own lines in the traceback, the innermost last."""
    frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
    return [frame.line for frame in frames if frame.filename.startswith("<python-input")]


def _marked_line(session: MontySession) -> int:
    try:
        return int(session.feed_run(f"{LINE}[0]"))
    except (MontyError, RuntimeError):  # The interpreter is gone.
        return 0


def _fault(error: MontyError, source: FunctionSource, session: MontySession) -> HookFault:
    last = source.text.count("\n") + 1
    lines = _lines(error)
    own = [line for line in lines if line <= last]
    cause = error.exception()
    if not own and lines and (what := _NOT_JSON.get(lines[0] - last + 1)):
        return HookFault(f"{what} ({cause})")
    line = own[-1] if own else _marked_line(session)
    where = f" on line {line}" if line else ""
    if isinstance(error, MontyCrashedError) and not error.timed_out:
        return HookFault(f"crashed its interpreter ({error})")
    if isinstance(error, MontyCrashedError) or (isinstance(cause, TimeoutError) and not lines):
        loop = f", in the loop on line {start}" if (start := source.loops.get(line)) else ""
        return HookFault(f"ran for more than {MAX_SECONDS:g} s{where}{loop * (start != line)}")
    if isinstance(cause, MemoryError):
        return HookFault(f"needed more than {MAX_MEMORY // 2**20} MiB of memory{where}")
    if str(cause).startswith("suspension limit"):
        return HookFault(f"called shlex or urllib.parse {MAX_SUPPLIED_CALLS:,} times{where}")
    return HookFault(f"failed{where} ({type(cause).__name__}: {cause})")


def code_problems(code: str, function: str = "") -> list[CodeProblem]:
    """Why this code cannot be a hook, each with its line. It runs only the code's imports."""
    try:
        return list(_problems(read_source(tidied(code), function)))
    except UnusableCode as unusable:
        return [unusable.problem]


def undefined_names(code: str, function: str = "") -> list[CodeProblem]:
    """For code with no problems. It may be saved: such a name fails only calls that reach it."""
    names = read_source(tidied(code), function).undefined
    found = sorted((line, name) for name, line in names.items() if name != "logger")
    return [CodeProblem(line, f"The name {name} is not defined.") for line, name in found[:20]]


@lru_cache(maxsize=64)
def _problems(source: FunctionSource) -> tuple[CodeProblem, ...]:
    return tuple(sorted(_found_problems(source), key=lambda problem: problem.line))


def _found_problems(source: FunctionSource) -> Iterator[CodeProblem]:
    modules = SuppliedModules(source.sdk_names).by_name()
    with _pool().checkout(limits=_LIMITS, external_modules=modules) as session:
        try:
            # The whole text is compiled before its first line ends the feed.
            session.feed_run(f"raise SystemExit\n{_without_future(source.text)}")
        except MontyError as error:
            if not isinstance(cause := error.exception(), SystemExit):
                line = max([2, *_lines(error)[-1:]]) - 1
                yield CodeProblem(line, _unsupported(str(cause)))
            if isinstance(error, MontyCrashedError):
                return
        for line, statement in source.imports[:200]:
            try:
                session.feed_run(statement, os=answer_os_call)
            except (MontyRuntimeError, MontySyntaxError) as error:
                cause_text = str(error.exception()).partition(" (")[0]
                yield CodeProblem(line, f"A function hook cannot import this: {cause_text}.")


def _without_future(text: str) -> str:
    return re.sub(r"(?m)^from __future__ ", "from future ", text)


def _unsupported(message: str) -> str:
    _, found, what = message.partition("does not yet support ")
    instead = " Use .pop()." if "'del'" in what else ""
    return f"A function hook cannot use {what}.{instead}" if found else f"{message}."
