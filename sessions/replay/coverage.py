"""The specs whose runs a replay judges: the one asked for, and the others that its drafts reach."""

from collections.abc import Iterator
from dataclasses import dataclass

from hooks_registry.definitions import ChainedHook
from sessions.models import Replay, Spec
from sessions.specs.definition import SpecDefinition


@dataclass(frozen=True)
class Covered:
    spec: Spec
    definition: SpecDefinition
    chain: list[ChainedHook]
    """Its hooks, with the drafts in place."""


def covered_by(replay: Replay) -> Iterator[Covered]:
    own = {"id": replay.spec_id, "spec_body": replay.spec_body, "chain_body": replay.chain_body}
    for entry in (own, *replay.other_specs):
        chain = list(map(ChainedHook.parse, entry["chain_body"]))
        definition = SpecDefinition.parse(entry["spec_body"])
        yield Covered(Spec.objects.get(id=entry["id"]), definition, chain)
