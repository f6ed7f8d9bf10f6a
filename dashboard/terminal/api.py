"""The routes of `hookboard claude` and of SDK programs. They all lie below `wire.PREFIX`."""

from typing import Literal
from uuid import UUID

from django.http import HttpRequest
from ninja import Router

from dashboard.api.schemas import PlainText
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict
from sessions.agent.remote import wire
from sessions.terminal import liveness, opening, questions, recording


def same_version(request: HttpRequest) -> bool:
    """Runs before the body is read, since another version's may not parse."""
    theirs = request.headers.get(wire.VERSION_HEADER, wire.VERSION).strip()
    if theirs != wire.VERSION:
        raise Conflict(
            f"The server runs Hookboard {wire.VERSION}, and this client {theirs[:40]}. Their hooks "
            f"could judge differently, so install Hookboard {wire.VERSION} here."
        )
    return True


router = Router(tags=["Terminal sessions"], auth=same_version)
_SESSION = "/terminal/sessions/{session_id}"


@router.get("/terminal/specs/{name}", response=wire.Offer)
def offer_spec(
    request: SignedInRequest, name: PlainText, driver: Literal["terminal", "sdk"] = "terminal"
) -> wire.Offer:
    """The spec and chain that a session would get now. It starts no run."""
    return opening.offer_spec(name=name, person=request.user, driver=driver)


@router.post("/terminal/sessions", response=wire.Opened)
def open_session(request: SignedInRequest, body: wire.Opening) -> wire.Opened:
    """Begins a run, or resumes the one that recorded the conversation `resume`."""
    return opening.open_session(opening=body, person=request.user)


@router.post(f"{_SESSION}/records", response=wire.Receipt)
def store_records(request: SignedInRequest, session_id: UUID, body: wire.Batch) -> wire.Receipt:
    """Answers once the entries are committed. With none, it is the heartbeat."""
    return recording.store_batch(session_id=session_id, batch=body, person=request.user)


@router.post(f"{_SESSION}/questions", response=wire.QuestionState)
def ask_question(
    request: SignedInRequest, session_id: UUID, body: wire.NewQuestion
) -> wire.QuestionState:
    """Puts a call into Approvals."""
    return questions.ask(session_id=session_id, question=body, person=request.user)


@router.get(_SESSION + "/questions/{question_id}", response=wire.QuestionState)
def get_question(
    request: SignedInRequest, session_id: UUID, question_id: UUID
) -> wire.QuestionState:
    return questions.question_state(
        session_id=session_id, question_id=question_id, person=request.user
    )


@router.delete(_SESSION + "/questions/{question_id}", response=wire.QuestionState)
def withdraw_question(
    request: SignedInRequest, session_id: UUID, question_id: UUID
) -> wire.QuestionState:
    """An answer that came first stands."""
    return questions.withdraw(session_id=session_id, question_id=question_id, person=request.user)


@router.post(f"{_SESSION}/end", response=wire.Receipt)
def end_session(request: SignedInRequest, session_id: UUID, body: wire.Closing) -> wire.Receipt:
    """Nothing more can be written to the session. Resuming opens another."""
    return liveness.close_session(session_id=session_id, closing=body, person=request.user)
