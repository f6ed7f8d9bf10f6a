"""Saving a spec and a secret for a repository that was pasted at launch."""

import itertools
import re
from collections.abc import Iterator

from django.db import transaction

from hooks_registry.errors import Forbidden, Invalid
from hooks_registry.models import Actor
from sessions.configuration.secrets import list_secrets, put_secret, retired_secrets, secret_users
from sessions.configuration.specs import (
    create_spec,
    list_spec_names,
    list_specs,
    update_spec,
)
from sessions.runs.launching import Launch, spec_to_launch
from sessions.specs.access import Access
from sessions.specs.definition import SpecDefinition
from sessions.specs.git_address import GitAddress
from sessions.specs.url_patterns import Pasted, short_name
from sessions.specs.workspace import Workspace

_SIGN_IN = {"credential", "push_credential", "username", "host_keys", "forge"}


def takes_any_repository(spec: SpecDefinition, person: Actor) -> bool:
    """Whether the person may paste any URL. A spec that lists repositories keeps to them."""
    workspace = spec.workspace
    is_open = workspace.source in ("empty", "git") and not workspace.other_urls
    return is_open and person.role == "admin"


def workspace_to_save(*, picked: SpecDefinition, typed: str) -> Workspace | None:
    url = _repository(picked.workspace, typed)
    return (_stored(picked, url) or _copy(picked, url)).workspace if url else None


@transaction.atomic
def save_repository(
    *, launch: Launch, token: str, forge: str | None, author: Actor
) -> tuple[Launch, list[str]]:
    """Gives the launch, of a copy of its spec if the URL is new to that, and what was saved."""
    picked = spec_to_launch(launch.spec, author).definition
    url = _repository(picked.workspace, launch.url)
    is_open = takes_any_repository(picked, author)
    if token and author.role != "admin":
        raise Forbidden("Only an admin can save a token.")
    if token and not is_open:
        raise Invalid.field("token", "Name this spec's credential on its own page.")
    if token and not url:
        raise Invalid.field("url", "Give the URL of the repository that the token is for.")
    if not (is_open and url):
        return launch, []

    stored = _stored(picked, url)
    spec, saved, given = stored or _copy(picked, url), [], {"forge": forge} if forge else {}
    if token:
        given["credential"] = _save_token(token, url, author)
        saved.append(f"the token as the secret {given['credential']}")
    spec = spec.model_copy(update={"workspace": spec.workspace.model_copy(update=given)})
    if spec != stored:
        _save_spec(spec, author, is_new=stored is None)
        saved.insert(0, f"the spec {spec.name}")
    return launch.model_copy(update={"spec": spec.name}), saved


def _repository(workspace: Workspace, typed: str) -> str | None:
    if not typed:
        return workspace.url
    pasted = Pasted.of(typed)
    return workspace.permitted_url(pasted.whole) or pasted.repository


def _specs() -> Iterator[SpecDefinition]:
    return (spec.definition for spec in list_specs().order_by("-updated_at"))


def _stored(picked: SpecDefinition, url: str) -> SpecDefinition | None:
    """The picked spec, or one for this repository alone that is otherwise the same."""
    if picked.workspace.permitted_url(url):
        return picked
    apart = {"name", "description", "workspace", "access"}
    for spec in (each for each in _specs() if not each.access.is_wider_than(picked.access)):
        workspace = spec.workspace
        is_for_url = workspace.permitted_url(url) and not (workspace.other_urls or workspace.ref)
        if is_for_url and spec.model_dump(exclude=apart) == picked.model_dump(exclude=apart):
            return spec
    return None


def _copy(picked: SpecDefinition, url: str) -> SpecDefinition:
    """It signs in as a spec that permits the URL does, and never with another's credential."""
    known = (each for each in _specs() if each.workspace.permitted_url(url))
    lender = next((each for each in known if each.workspace.credential), None)
    sign_in = lender.workspace.model_dump(include=_SIGN_IN) if lender else {}
    access = _narrower(picked.access, lender.access) if lender else picked.access
    address = GitAddress.of(url)
    if address.scheme == "ssh" and not sign_in:
        raise Invalid.field(
            "url",
            f"Paste its HTTPS URL, such as https://{address.host}/{address.path.lstrip('/')}. "
            "SSH needs a deploy key and host keys, which a spec's own page takes.",
        )
    job = picked.name.removeprefix(f"{_slug(picked.workspace.url or 'ready')}-")
    taken = set(list_spec_names())
    names = _numbered(f"{_slug(url)}-{job}"[:58], "-")
    own = {
        "name": next(name for name in names if name not in taken),
        "description": f"For {short_name(url)[:300]}, from {picked.name}.",
        "workspace": {"source": "git", "url": url, **sign_in},
        "access": access.model_dump(),
    }
    return SpecDefinition.parse(picked.model_dump(mode="json") | own)


def _narrower(one: Access, other: Access) -> Access:
    """So that a borrowed credential reaches nobody new. Only admins, if neither holds the other."""
    if not one.is_wider_than(other):
        return one
    return Access(view=[], launch=[]) if other.is_wider_than(one) else other


def _save_spec(spec: SpecDefinition, author: Actor, *, is_new: bool) -> None:
    try:
        if is_new:
            create_spec(definition=spec, author=author)
        else:
            update_spec(name=spec.name, definition=spec, author=author)
    except Invalid as error:
        raise Invalid.field("url", " ".join(error.problems.values())) from None


def _save_token(token: str, url: str, author: Actor) -> str:
    """Replaces an earlier token of this repository, but no secret that anything else uses."""
    if GitAddress.of(url).scheme not in ("http", "https"):
        raise Invalid.field("token", "A token needs an HTTPS URL.")
    if not re.fullmatch(r"[!-~]+", token):
        raise Invalid.field("token", "Paste the token alone, with no spaces or other text.")
    own = {
        (spec.workspace.credential, "specs", spec.name)
        for spec in _specs()
        if spec.workspace.permitted_url(url) and not spec.workspace.other_urls
    }
    # An old run may still name a deleted secret, for another repository.
    taken = {*list_secrets().values_list("name", flat=True)}
    taken |= {each["name"] for each in retired_secrets()}
    users = secret_users()

    def is_free(name: str) -> bool:
        uses = {(name, what, user) for what, by in users.get(name, {}).items() for user in by}
        return uses <= own if uses else name not in taken

    words = re.sub(r"[^A-Z0-9]+", "_", _slug(url).upper())
    name = next(filter(is_free, _numbered(f"GIT_TOKEN_{words}", "_")))
    try:
        return put_secret(name=name, value=token, author=author).name
    except Invalid as error:
        raise Invalid.field("token", " ".join(error.problems.values())) from None


def _slug(url: str) -> str:
    last = short_name(url).rpartition("/")[2].lower()
    return "-".join(re.findall(r"[a-z0-9]+", last))[:30].rstrip("-") or "repository"


def _numbered(name: str, joint: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}{joint}{number}" for number in itertools.count(2)))
