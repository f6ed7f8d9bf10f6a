"""A decision's steps, laid out as the passes that the call made through its chain."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from hooks_registry.builtins import BUILT_INS, BuiltIn
from hooks_registry.calls import ToolInput
from hooks_registry.record.records import StepRecord
from hooks_registry.registry.definitions import ChainedHook, HookOrigin

# The transcript logger has no say: it records what the others decide.


class Stage(BaseModel):
    """One hook's part in one pass."""

    hook: str
    version: int | None = None
    observe: bool = False
    origin: HookOrigin | None = Field(None, description="What put the hook in the chain.")
    part: Literal["judged", "counted_the_denial", "does_not_judge", "not_reached"] = "judged"
    said: StepRecord | None = None
    given: ToolInput | None = Field(None, description="The input that it rewrote.")


class Pass(BaseModel):
    after: Literal["call", "rewrite", "edit", "approval"]
    stages: list[Stage] = []
    before_edit: ToolInput | None = None
    edit: ToolInput | None = None


def passes_of(
    steps: Sequence[StepRecord],
    chain: Sequence[ChainedHook],
    first_input: ToolInput,
    edits: Sequence[ToolInput] = (),
    *,
    built_ins: Sequence[BuiltIn] = BUILT_INS,
) -> list[Pass]:
    """Splits a decision's steps into passes. `edits` are the inputs that people typed, in order."""
    lineup = [Stage(hook=gate.name) for gate in built_ins if gate.name != "transcript"] + [
        Stage(hook=hook.definition.name, version=hook.version, observe=hook.observe)
        for hook in chain
    ]
    passes: list[Pass] = []
    current, waiting, rewritten = first_input, list(edits), False
    for group in _split(steps):
        if not passes:
            this = Pass(after="call")
        elif rewritten:
            this = Pass(after="rewrite")
        elif waiting:
            this = Pass(after="edit", before_edit=current, edit=waiting[0])
            current = waiting.pop(0)
        else:
            this = Pass(after="approval")
        denied = rewritten = False
        for step in group:
            stage = Stage(hook=step.hook, version=step.version, observe=step.observe, said=step)
            if denied or (passes and not step.again):
                stage.part = "counted_the_denial"
            if step.new_input is not None:
                stage.given = current
            if not step.observe and step.verdict in ("deny", "stop"):
                denied = True
            elif not step.observe and step.new_input is not None:
                current, rewritten = step.new_input, True
            this.stages.append(stage)
        if this.after in ("call", "edit"):
            this.stages = _with_the_silent(this.stages, lineup, ended=denied)
        passes.append(this)
    origins = {hook.definition.name: hook.origin for hook in reversed(chain)}
    for stage in (stage for each in passes for stage in each.stages):
        stage.origin = origins.get(stage.hook)
    return passes


def _split(steps: Sequence[StepRecord]) -> Iterator[list[StepRecord]]:
    """Splits steps into passes, each of which starts again at the chain's first hook."""
    starts = [
        n for n, step in enumerate(steps) if not n or (step.again and step.hook == steps[0].hook)
    ]
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        yield list(steps[start:end])


def _with_the_silent(stages: list[Stage], lineup: list[Stage], *, ended: bool) -> list[Stage]:
    judged = {stage.hook: stage for stage in stages if stage.part == "judged"}
    last, past, placed = next(reversed(judged)), False, []
    for stage in lineup:
        part = "not_reached" if past and ended else "does_not_judge"
        placed.append(judged.pop(stage.hook, stage.model_copy(update={"part": part})))
        past = past or stage.hook == last
    # What is left came from the session's opener.
    return [*placed, *judged.values(), *(stage for stage in stages if stage.part != "judged")]
