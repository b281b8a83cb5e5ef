"""Requests to send or replay, and their results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from hookwell import senders
from hookwell.errors import UsageError
from hookwell.model import Request
from hookwell.payload import jsontext
from hookwell.render.text import read_text
from hookwell.senders import samples
from hookwell.senders.keyring import EPOCH


class SendRequest(Struct, frozen=True, forbid_unknown_fields=True):
    sample: str | None = None
    payload: str | None = None
    """JSON text, in place of a sample."""
    sender: str | None = None
    event: str | None = None
    id: str | None = None
    subscription: str | None = None
    set: list[str] = []
    """Assignments such as `data.partial=true`."""
    to: str | None = None
    attempts: Annotated[int, Meta(ge=1)] | None = None
    time_scale: Annotated[float, Meta(ge=0)] | None = None

    @property
    def sender_name(self) -> str:
        path = self._sample_file
        return path.parent.name if path else self.sender or EPOCH

    @property
    def _sample_file(self) -> Path | None:
        return None if self.sample is None else samples.locate(self.sample, self.sender)

    def draft(self, known: Mapping[str, senders.Sender]) -> tuple[senders.Sender, Request]:
        if (self.sample is None) == (self.payload is None):
            raise UsageError("Give either a sample or a payload.")
        sender = senders.choose(known, self.sender_name)
        if self.sender and senders.choose(known, self.sender) is not sender:
            raise UsageError(f"That sample is {sender.title}'s. Leave out --sender.")
        path = self._sample_file
        payload = read_text(path) if path else self.payload or ""
        jsontext.parse_input(payload, "The payload")
        draft = sender.draft(payload)
        # A sample gets a fresh id each time; the user's own payload keeps the one it has.
        own_id, own_name = sender.identity(draft)
        id = self.id or (sender.new_id() if path or not own_id else None)
        name = self.event or (None if own_name or not path else sender.sample_event(path.stem))
        draft = sender.label(draft, id=id, name=name)
        if not (name or own_name) and sender.names_events_in_a_header:
            draft = sender.label(draft, name="unnamed")
        subscription = [f"payload.sub={jsontext.dump(self.subscription)}"]
        return sender, edit(draft, [*self.set, *(subscription if self.subscription else [])])


class Signed(Struct, frozen=True):
    """A genuine request, to be sent with any client."""

    id: str
    name: str
    headers: dict[str, str]
    body: str


class SendAttempt(Struct, frozen=True):
    """One attempt at a delivery, as its sender saw it."""

    number: int
    of: int
    url: str
    status: int | None
    error: str | None
    duration: float
    body: str
    wait: float | None
    """Until the next attempt, if there is one."""
    real_wait: float | None
    """What the real sender would wait."""
    id: str = ""
    name: str = ""


class ReplayRequest(Struct, frozen=True, forbid_unknown_fields=True):
    filter: str = ""
    seq: int | None = None
    """One event, in place of a filter."""
    to: str | None = None
    verbatim: bool = False
    payload: str | None = None
    """Edited JSON text to send in place of the event's own."""
    set: list[str] = []
    new_id: bool = False
    copies: Annotated[int, Meta(ge=1, le=1000)] = 1
    shuffle: bool = False
    seed: int | None = None

    @property
    def edits(self) -> bool:
        return self.payload is not None or bool(self.set) or self.new_id


class Replayed(Struct, frozen=True):
    id: str
    name: str
    url: str
    signed_afresh: bool = False
    status: int | None = None
    error: str | None = None
    duration: float = 0
    body: str = ""
    skipped: str | None = None
    """Why it was not sent."""


def edit(draft: Request, assignments: Sequence[str]) -> Request:
    """Apply assignments such as `data.count=3`. A value that is not JSON is a string."""
    if not assignments:
        return draft
    document = jsontext.parse_body(draft.body)
    for assignment in assignments:
        field, equals, text = assignment.partition("=")
        path = field.strip().split(".")
        if not equals or not all(path) or path == ["payload"]:
            raise UsageError(f"{assignment!r} is not an assignment. Write it like data.count=3.")
        if path[0] == "payload":
            del path[0]
        elif path[0] != "notification" and isinstance(document, dict):
            path = ["notification", *path] if "notification" in document else path
        value: Any
        try:
            value = jsontext.parse_exact(text)
        except ValueError:
            value = text
        jsontext.assign(document, path, value)
    return draft.with_body(jsontext.dump(document).encode())
