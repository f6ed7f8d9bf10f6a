"""Trying calls on a draft with the live chain's code, in a workspace that does not exist."""

import asyncio
import json
import os
import re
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
from hooks_registry.registry.examples import Example, Trial
from hooks_registry.secrecy.masking import Masker
from sessions.agent.offline import offline_guard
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
        call = f"{self.example.tool_name} {json.dumps(self.example.tool_input):.200}"
        return f"The example {call} should get {self.example.verdict}, but gets {self.said}."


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
        """Judges one call. Without a spec there are no built-ins, and the workspace is not
        private.
        """
        chain = [hook for hook in chain if self.tries(hook.definition)]
        if not any(hook.definition.runs_code for hook in chain):
            folder = _place_of(spec)
            with on_machine(ImaginaryDisk(folder)):
                return self._judge_in(folder, trial, chain, spec)
        # Code needs a real folder, and its sandbox the real machine's paths.
        with TemporaryDirectory() as empty:
            return self._judge_in(os.path.realpath(self.folder or empty), trial, chain, spec)

    def try_examples(self, hook: HookDefinition, examples: Sequence[Example]) -> list[Tried]:
        """Judges each example by this hook alone, as the first call of a run."""
        if not self.tries(hook):
            return []
        chain = [ChainedHook(definition=hook)]
        decisions = ((example, self.judge(example, chain)) for example in examples)
        return [Tried(example, said_in(got), got.reason) for example, got in decisions]

    def _judge_in(
        self, folder: str, trial: Trial, chain: Sequence[ChainedHook], spec: SpecDefinition | None
    ) -> DecisionRecord:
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
        tool_input, cwd = moved([trial.tool_input, trial.cwd], WORKSPACE, folder)
        call = Call(
            trial.tool_name,
            tool_input,
            cwd=os.path.normpath(os.path.join(folder, cwd)),
            tool_use_id="bench",
            home=machine().expand("~"),
            wire={"session_id": "bench", "transcript_path": os.devnull},
            disk=ImaginaryDisk(folder),
        )
        if trial.agent:
            call = replace(call, agent_id="bench", agent_type=trial.agent)
        record = DecisionRecord.of(asyncio.run(guard.evaluate_and_count(call)), self.masker)
        return DecisionRecord(**moved(record.model_dump(), folder, WORKSPACE))


def _place_of(spec: SpecDefinition | None) -> str:
    """Where runs work in a person's own folder, a rule may name it by its full path."""
    own = spec.workspace.path if spec and spec.workspace.source == "in_place" else None
    return os.path.normpath(os.path.expanduser(own)) if own else WORKSPACE


def said_in(decision: DecisionRecord) -> str:
    """What a hook that judged alone did. A crash denies, but is not the denial that was wanted."""
    if any(step.fault for step in decision.steps):
        return "fault"
    if decision.verdict != "allow":
        return decision.verdict
    if decision.first_input is not None:
        return "rewrite"
    return "approve" if decision.hook else "pass"


def broken_examples(*, before: HookDefinition, after: HookDefinition) -> list[Tried]:
    """The examples that `after` fails, apart from stored ones that failed already."""
    bench, stored = Bench(), before.examples or []
    wanted = stored if after.examples is None else after.examples
    failing = [tried for tried in bench.try_examples(after, wanted) if not tried.holds]
    known = [tried.example for tried in failing if tried.example in stored]
    old = [tried.example for tried in bench.try_examples(before, known) if not tried.holds]
    return [tried for tried in failing if tried.example not in old]
