"""The HTTP client with which a session on a person's machine reaches the server."""

import ssl
import threading
import time
from datetime import UTC, datetime
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import quote
from uuid import UUID

import httpx
from pydantic import BaseModel, ValidationError

from hooks_registry.errors import HookboardError
from sessions.agent.remote import wire

T = TypeVar("T", bound=BaseModel)

GATHER_SECONDS = 0.1
"""How long an item may wait to travel with the next decision."""
_PAUSES = (0.05, 0.25)
"""Before each retry. Every request can be repeated safely."""


class ServerAway(HookboardError):
    """No usable answer came, so the request may or may not have taken effect."""


class Refused(HookboardError):
    """The server said no, and would say so again."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Server:
    """One kept-alive connection pool. Calls block, and may be made from any thread."""

    def __init__(self, url: str, token: str, *, timeout: float = 10) -> None:
        self.url = url.strip().rstrip("/")
        self._http = httpx.Client(
            base_url=self.url + wire.PREFIX,
            headers={
                "Authorization": f"Bearer {token.strip()}",
                "Content-Type": "application/json",
                wire.VERSION_HEADER: wire.VERSION,
            },
            timeout=httpx.Timeout(timeout, connect=3),
            # Loading the certificates takes 40 ms. A context with none trusts no server.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if self.url[:5] == "http:" else True,
            # A proxy from the environment would get the token, and cannot reach this machine.
            mounts=dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"]),
        )

    def close(self) -> None:
        self._http.close()

    def offer(self, spec: str) -> wire.Offer:
        """Refuses as `open` would, but starts no run."""
        return self.request("GET", f"/specs/{quote(spec.strip(), safe='')}", wire.Offer)

    def open(self, opening: wire.Opening) -> "RemoteSession":
        opened = self.request("POST", "/sessions", wire.Opened, opening)
        return RemoteSession(self, opening.id, opened)

    def request(self, method: str, path: str, answer: type[T], body: BaseModel | None = None) -> T:
        content = body.model_dump_json() if body else None
        for pause in (*_PAUSES, None):
            try:
                response = self._http.request(method, path, content=content)
            except httpx.HTTPError as error:
                why = str(error) or type(error).__name__
                if isinstance(error, httpx.TimeoutException):
                    break
            else:
                if not response.is_server_error:
                    return self._read(response, answer)
                why = f"status {response.status_code}"
            if pause:
                time.sleep(pause)
        raise ServerAway(f"The Hookboard server at {self.url} did not answer ({why}).")

    def _read(self, response: httpx.Response, answer: type[T]) -> T:
        status = response.status_code
        try:
            if status == HTTPStatus.OK:
                return answer.model_validate_json(response.content)
            detail = _Error.model_validate_json(response.content).detail
        except ValidationError:
            why = f"{self.url} did not answer as Hookboard {wire.VERSION} does (status {status})."
            raise (Refused(status, why) if status == 413 else ServerAway(why)) from None
        raise Refused(status, detail)


class _Error(BaseModel):
    detail: str


class RemoteSession:
    """An open session. It numbers what is recorded, and keeps it until the server has it."""

    def __init__(self, server: Server, id: UUID, opened: wire.Opened) -> None:
        self.opened = opened
        self.url = server.url + opened.page
        self._server, self._path = server, f"/sessions/{id}"
        self._unsent: list[wire.BatchEntry] = []
        self._number, self._sent_at = 0, time.monotonic()
        self._queueing, self._sending = threading.Lock(), threading.Lock()
        self._refused: dict[int, str] = {}

    def queue(self, item: wire.Item) -> int:
        """Returns the item's number at once. It goes with the next `send`."""
        with self._queueing:
            self._number += 1
            self._unsent.append(
                wire.BatchEntry(number=self._number, at=datetime.now(UTC), item=item)
            )
            return self._number

    @property
    def due_in(self) -> float:
        """Seconds until `send` should be called, unless a decision is stored first."""
        if not (unsent := self._unsent[:1]):
            return self._sent_at + wire.HEARTBEAT_SECONDS - time.monotonic()
        waited = (datetime.now(UTC) - unsent[0].at).total_seconds()
        return GATHER_SECONDS - abs(waited)  # The clock may have been set back.

    def send(self) -> wire.Receipt:
        """Stores all that is queued. With nothing queued, it is the heartbeat."""
        with self._sending:
            most = wire.MAX_BATCH
            while True:
                entries = self._unsent[:most]
                batch = wire.Batch(entries=entries, sent_at=datetime.now(UTC))
                try:
                    path = f"{self._path}/records"
                    receipt = self._server.request("POST", path, wire.Receipt, batch)
                except Refused as refusal:
                    if refusal.status not in (413, 422) or not entries:
                        raise
                    if len(entries) > 1:
                        most = len(entries) // 2
                        continue
                    # One entry that can never be stored must not hold up those behind it.
                    self._refused[entries[0].number] = str(refusal)
                    self._forget(entries[0].number)
                    if not isinstance(entries[0].item, wire.Noticed):
                        self.queue(wire.Noticed(level="warning", text=f"Not recorded: {refusal}"))
                    continue
                self._sent_at = time.monotonic()
                self._refused |= receipt.refused
                self._forget(*(entry.number for entry in entries))
                if not self._unsent:
                    return receipt

    def store(self, item: wire.Item) -> wire.Receipt:
        """Returns once `item` is committed as it is. If it raises, the item is not sent again."""
        number = self.queue(item)
        try:
            receipt = self.send()
        except HookboardError:
            self._forget(number)
            raise
        if why := self._refused.pop(number, None):
            raise Refused(HTTPStatus.CONFLICT, why)
        return receipt

    def _forget(self, *numbers: int) -> None:
        with self._queueing:
            self._unsent = [entry for entry in self._unsent if entry.number not in numbers]

    def ask(self, question: wire.NewQuestion) -> wire.QuestionState:
        self.send()
        return self._server.request("POST", f"{self._path}/questions", wire.QuestionState, question)

    def question(self, id: UUID) -> wire.QuestionState:
        """Answers at once. Poll it until there is an answer."""
        return self._server.request("GET", f"{self._path}/questions/{id}", wire.QuestionState)

    def withdraw(self, id: UUID) -> wire.QuestionState:
        return self._server.request("DELETE", f"{self._path}/questions/{id}", wire.QuestionState)

    def end(self, closing: wire.Closing) -> None:
        self.send()
        self._server.request("POST", f"{self._path}/end", wire.Receipt, closing)
