"""People, groups, one's own tokens, and the change log."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.accounts import people, services
from dashboard.accounts.models import ApiToken, Role
from dashboard.accounts.people_views import link_url
from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText
from dashboard.ui.signed_in import SignedInRequest
from sessions.configuration import groups
from sessions.record.change_log import LogFilter, list_changes

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from sessions.models import Group, LogEntry

router = Router(tags=["People"])


class Person(BaseModel):
    username: str
    role: Role
    state: Literal["invited", "expired", "active", "removed"] = Field(
        description="`expired`: invited, but their link no longer works."
    )
    last_sign_in: datetime | None


class PersonWithLink(Person):
    link: str = Field(description="For choosing a password. Shown only here, and works once.")


class GroupWithMembers(BaseModel):
    name: str
    members: list[str] = Field(description="Usernames.")


class Token(BaseModel):
    id: int
    name: str
    scope: Literal["full", "terminal"]
    last_characters: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="To the minute.")


class TokenWithSecret(Token):
    token: str = Field(description="Shown only here.")


class LoggedChange(BaseModel):
    id: int
    created_at: datetime
    author: str
    action: str
    kind: str
    name: str
    detail: str


class LogQuery(Paging, LogFilter):
    pass


def _person(user: "Actor") -> dict[str, Any]:
    return {
        "username": user.username,
        "role": user.role,
        "state": user.state,
        "last_sign_in": user.last_login,
    }


def _group(group: "Group") -> dict[str, Any]:
    return {"name": group.name, "members": [person.username for person in group.members.all()]}


def _token(token: ApiToken) -> dict[str, Any]:
    return {field: getattr(token, field) for field in Token.model_fields}


def _change(entry: "LogEntry") -> dict[str, Any]:
    fields = {field: getattr(entry, field) for field in LoggedChange.model_fields}
    return fields | {"author": str(entry.author)}


@router.get("/me", response=Person)
def get_me(request: SignedInRequest) -> Any:
    return _person(request.user)


@router.get("/people", response=Page[Person])
def list_people(request: HttpRequest, query: Query[Paging]) -> Any:
    return query.rows(people.list_people(), ["username"], _person)


@router.post("/people", response={201: PersonWithLink})
def invite_person(request: SignedInRequest, body: people.Invitation) -> Any:
    person, path = people.invite(invitation=body, author=request.user)
    return _person(person) | {"link": link_url(request, path)}


@router.delete("/people/{username}", response={204: None})
def remove_person(request: SignedInRequest, username: PlainText) -> None:
    """Ends their sessions, tokens and sockets. What they authored keeps their name."""
    people.remove_person(username=username, author=request.user)


@router.put("/people/{username}/role", response=Person)
def change_role(request: SignedInRequest, username: PlainText, body: people.RoleChange) -> Any:
    """Ends their sessions, tokens and sockets."""
    return _person(people.change_role(username=username, change=body, author=request.user))


@router.post("/people/{username}/link", response={201: PersonWithLink})
def issue_password_link(request: SignedInRequest, username: PlainText) -> Any:
    person, path = people.issue_link(username=username, author=request.user)
    return _person(person) | {"link": link_url(request, path)}


@router.get("/groups", response=Page[GroupWithMembers])
def list_groups(request: HttpRequest, query: Query[Paging]) -> Any:
    return query.rows(groups.list_groups(), ["name"], _group)


@router.get("/groups/{name}", response=GroupWithMembers)
def get_group(request: HttpRequest, name: PlainText) -> Any:
    return _group(groups.get_group(name=name))


@router.put("/groups/{name}", response=GroupWithMembers)
def save_group(request: SignedInRequest, name: PlainText, body: groups.Members) -> Any:
    """Gives the group exactly these members, and creates it if it is new."""
    return _group(groups.save_group(name=name, members=body, author=request.user))


@router.delete("/groups/{name}", response={204: None})
def delete_group(request: SignedInRequest, name: PlainText) -> None:
    """A spec that names the group stays closed to everyone outside its other groups."""
    groups.delete_group(name=name, author=request.user)


@router.get("/tokens", response=Page[Token])
def list_tokens(request: SignedInRequest, query: Query[Paging]) -> Any:
    """Your own."""
    return query.rows(services.list_tokens(user=request.user), ["-id"], _token)


@router.post("/tokens", response={201: TokenWithSecret})
def create_token(request: SignedInRequest, body: services.NewToken) -> Any:
    """It has your role, and does not outlive the token that makes it."""
    made, secret = services.create_personal_token(
        user=request.user, new=body, by_token=getattr(request, "api_token", None)
    )
    return _token(made) | {"token": secret}


@router.delete("/tokens/{token_id}", response={204: None})
def revoke_token(request: SignedInRequest, token_id: int) -> None:
    services.revoke_token(token_id=token_id, author=request.user)


@router.get("/change-log", response=Page[LoggedChange])
def list_change_log(request: HttpRequest, query: Query[LogQuery]) -> Any:
    """Newest first."""
    return query.rows(list_changes(filters=query), ["-id"], _change)
