"""Trying calls on a draft with the live chain's code, in a workspace that does not exist."""

import asyncio
import math
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hooks_registry.calls import Call
from hooks_registry.facts.disk import Disk, machine, on_machine
from hooks_registry.facts.scope import within
from hooks_registry.record.records import DecisionRecord
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.registry.examples import Example, Trial, TrialStep
from hooks_registry.secrecy.masking import Masker
from sessions.agent.offline import offline_guard
from sessions.configuration.bench_steps import Played, play
from sessions.specs.definition import SpecDefinition

WORKSPACE = "/workspace"
HOME = "/home/agent"


class ImaginaryDisk(Disk):
    """Holds an empty repository and a home folder, and says nothing of this machine."""

    def __init__(self, workspace: str) -> None:
        super().__init__()
        self._leaves = (f"{workspace}/.git", HOME, "/tmp")

    def resolve(self, path: str | os.PathLike[str]) -> str:
        return self.real_path(os.fspath(path))

    def expand(self, path: str) -> str:
        return HOME + path[1:] if path.partition("/")[0] == "~" else path

    def temp_folder(self) -> str:
        return "/tmp"

    def ignores_case(self) -> bool:
        return False

    def real_path(self, path: str) -> str:
        return "/" + os.path.normpath(path).lstrip("/")

    def is_folder(self, path: str) -> bool:
        return any(within(leaf, self.real_path(path)) for leaf in self._leaves)

    def exists(self, path: str) -> bool:
        return self.is_folder(path)

    def branch(self, folder: str) -> None:
        return None

    def glob(self, pattern: str) -> list[str]:
        return []


def moved(value: Any, source: str, target: str) -> Any:
    """A copy in which every mention of one folder is replaced by another."""
    if isinstance(value, dict):
        return {key: moved(inner, source, target) for key, inner in value.items()}
    if isinstance(value, list):
        return [moved(inner, source, target) for inner in value]
    if isinstance(value, str) and source and source != target:
        return re.sub(rf"(?<![\w./-]){re.escape(source)}(?![\w.-])", lambda _: target, value)
    return value


@dataclass(frozen=True)
class Tried:
    example: Example
    said: str
    """What the hook did, or `fault`."""
    reason: str

    @property
    def holds(self) -> bool:
        return self.example.holds(self.said)

    def __str__(self) -> str:
        example = self.example
        return f"The example {example!s:.220} should get {example.verdict}, but gets {self.said}."


@dataclass(frozen=True)
class Bench:
    """Tries calls on hooks without running the calls. Code hooks run only if `runs_code`."""

    runs_code: bool = False
    folder: Path | None = None
    """Where code hooks run. By default, in an empty folder made for the call."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    masker: Masker = field(default_factory=lambda: Masker({}))
    protected: Sequence[Path] = ()

    def tries(self, hook: HookDefinition) -> bool:
        return self.runs_code or not hook.runs_code

    def judge(
        self, trial: Trial, chain: Sequence[ChainedHook], spec: SpecDefinition | None = None
    ) -> DecisionRecord:
        """The decision on a trial that is a call."""
        decision = self.play(trial.steps, chain, spec)[-1].decision
        assert decision is not None
        return decision

    def play(
        self,
        steps: Sequence[TrialStep],
        chain: Sequence[ChainedHook],
        spec: SpecDefinition | None = None,
    ) -> list[Played]:
        """Plays the steps as one run, up to the first at which a hook fails. Without a spec there
        are no built-ins, and the workspace is not private.
        """
        chain = [hook for hook in chain if self.tries(hook.definition)]
        if not any(hook.definition.runs_code for hook in chain):
            folder = _place_of(spec)
            with on_machine(ImaginaryDisk(folder)):
                return asyncio.run(self._play_in(folder, steps, chain, spec))
        # Code needs a real folder, and its sandbox the real machine's paths.
        with TemporaryDirectory() as empty:
            folder = os.path.realpath(self.folder or empty)
            return asyncio.run(self._play_in(folder, steps, chain, spec))

    def try_examples(
        self, hook: HookDefinition, examples: Sequence[Example], seconds: float = math.inf
    ) -> list[Tried]:
        """Plays each example on this hook alone, as a run of its own. After `seconds` it starts no
        further example.
        """
        chain, tried = [ChainedHook(definition=hook)], []
        deadline = time.monotonic() + seconds
        for example in examples if self.tries(hook) else ():
            if time.monotonic() > deadline:
                break
            run = self.play(example.steps, chain)
            telling = next((played for played in run if played.said == "fault"), run[-1])
            tried.append(Tried(example, telling.said, telling.reason))
        return tried

    async def _play_in(
        self,
        folder: str,
        steps: Sequence[TrialStep],
        chain: Sequence[ChainedHook],
        spec: SpecDefinition | None,
    ) -> list[Played]:
        around = spec or SpecDefinition(name="bench")
        protected = () if folder == WORKSPACE else self.protected
        as_run = spec is not None
        guard = offline_guard(
            around,
            chain,
            Path(folder),
            self.secrets,
            protected,
            as_run=as_run,
            built_ins=as_run,
            masker=self.masker,
        )
        run: list[Played] = []
        kept_going = False
        for number, step in enumerate(steps, 1):
            step_there = step.model_copy(update={"result": moved(step.result, WORKSPACE, folder)})
            call = _call_of(step, folder, f"bench-{number}" if number > 1 else "bench")
            if step.event == "Stop":
                call = replace(call, wire={**call.wire, "stop_hook_active": kept_going})
            played = await play(guard, step_there, call, self.masker, last=number == len(steps))
            if not step.tool_name:
                kept_going = (step.event, played.said) == ("Stop", "block")
            run.append(_moved_back(played, folder))
            if played.said == "fault" and played.verdict != "allow":
                break  # A hook that loops would use up its time at every step.
        return run


def _call_of(step: TrialStep, folder: str, tool_use_id: str) -> Call:
    tool_input, cwd = moved([step.tool_input, step.cwd], WORKSPACE, folder)
    call = Call(
        step.tool_name,
        tool_input,
        cwd=os.path.normpath(os.path.join(folder, cwd)),
        tool_use_id=tool_use_id if step.tool_name else None,
        home=machine().expand("~"),
        wire={"session_id": "bench", "transcript_path": os.devnull},
        disk=ImaginaryDisk(folder),
    )
    return replace(call, agent_id="bench", agent_type=step.agent) if step.agent else call


def _moved_back(played: Played, folder: str) -> Played:
    record = played.decision and played.decision.model_dump()
    fields = moved(vars(played) | {"decision": record}, folder, WORKSPACE)
    return Played(**fields | {"decision": record and DecisionRecord(**fields["decision"])})


def _place_of(spec: SpecDefinition | None) -> str:
    """Where runs work in a person's own folder, a rule may name it by its full path."""
    own = spec.workspace.path if spec and spec.workspace.source == "in_place" else None
    return os.path.normpath(os.path.expanduser(own)) if own else WORKSPACE


def broken_examples(*, before: HookDefinition, after: HookDefinition) -> list[Tried]:
    """The examples that `after` fails, apart from stored ones that failed already."""
    bench, stored = Bench(), before.examples or []
    wanted = stored if after.examples is None else after.examples
    failing = [tried for tried in bench.try_examples(after, wanted) if not tried.holds]
    known = [tried.example for tried in failing if tried.example in stored]
    old = [tried.example for tried in bench.try_examples(before, known) if not tried.holds]
    return [tried for tried in failing if tried.example not in old]
