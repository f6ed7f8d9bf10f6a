"""A spec with the repository, ref and model that a launch chose among those it permits."""

from typing import Annotated

from pydantic import AfterValidator, Field

from hooks_registry.errors import Invalid
from hooks_registry.registry.typed_entries import trimmed
from sessions.specs.definition import SpecDefinition
from sessions.specs.git_address import clean_ref
from sessions.specs.url_patterns import Pasted
from sessions.specs.workspace import Workspace

ChosenUrl = Annotated[
    str,
    Field(
        max_length=1000,
        title="Repository",
        description="The spec's, or one that its other_urls match. By default, the spec's.",
    ),
    AfterValidator(lambda typed: trimmed(typed) and Pasted.of(trimmed(typed)).whole),
]
ChosenModel = Annotated[
    str,
    Field(max_length=200, description="One of the spec's other_models. By default, the spec's."),
    AfterValidator(trimmed),
]


def permitted_models(spec: SpecDefinition) -> list[str]:
    return list(dict.fromkeys(filter(None, [spec.model, *spec.other_models])))


def listed_urls(workspace: Workspace) -> str:
    listed = [workspace.url or "", *workspace.other_urls]
    return ", ".join(listed[:5]) + f" and {len(listed) - 5} more" * (len(listed) > 5)


def with_choices(spec: SpecDefinition, *, url: str, model: str, ref: str = "") -> SpecDefinition:
    """Raises Invalid for a choice that the spec does not permit. Empty means the spec's own."""
    workspace = spec.workspace
    for field, value in {"url": url, "ref": ref}.items():
        if value and workspace.source != "git":
            raise Invalid.field(field, f"Only a spec with a git workspace takes a {field}.")
    if url:
        workspace = _at_pasted(workspace, Pasted.of(url), has_ref=bool(ref))
    if ref:
        workspace = workspace.model_copy(update={"ref": ref})
    return spec.model_copy(update={"workspace": workspace, "model": _model(spec, model)})


def _at_pasted(workspace: Workspace, pasted: Pasted, *, has_ref: bool) -> Workspace:
    # What looks like a page may be a repository in a nested group.
    if chosen := workspace.at(pasted.whole):
        return chosen
    if not (chosen := workspace.at(pasted.repository)):
        raise Invalid.field(
            "url",
            f"This spec permits only {listed_urls(workspace)}. An admin can add to its "
            "workspace.other_urls.",
        )
    if has_ref or not pasted.place:
        return chosen
    ref, _, path = pasted.place.partition("/")
    try:
        if not path or ref in ("main", "master"):
            return chosen.model_copy(update={"ref": clean_ref(ref)})
    except ValueError as error:
        raise Invalid.field("url", str(error)) from None
    raise Invalid.field(
        "url",
        "This address does not show where the branch's name ends. Give the branch too, or the "
        "repository's own URL.",
    )


def _model(spec: SpecDefinition, asked: str) -> str | None:
    if not asked:
        return spec.model
    models = permitted_models(spec)
    if found := next((each for each in models if each.lower() == asked.lower()), None):
        return found
    permitted = f"only {', '.join(models)}" if models else "no choice of model"
    raise Invalid.field(
        "model", f"This spec permits {permitted}. An admin can add to its other_models."
    )
