"""Requests to send or replay, and their results."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from hookwell.config.destination import Target
from hookwell.errors import UsageError
from hookwell.render.text import read_text
from hookwell.senders import DEFAULT_SENDER, catalog, samples

if TYPE_CHECKING:
    from hookwell.senders.message import Message
    from hookwell.senders.sender import Sender


class SendRequest(Target, frozen=True):
    sample: str | None = None
    payload: str | None = None
    """JSON text, in place of a sample."""
    sender: str | None = None
    event: str | None = None
    id: str | None = None
    subscription: str | None = None
    secret: str | None = None
    """The name of the secret to sign with."""
    set: list[str] = []
    """Assignments such as `data.partial=true`."""
    attempts: Annotated[int, Meta(ge=1)] | None = None
    time_scale: Annotated[float, Meta(ge=0)] | None = None

    @property
    def sender_name(self) -> str:
        if self.sender or self.sample is None:
            return (self.sender or DEFAULT_SENDER).strip().lower()
        return samples.locate(self.sample).parent.name

    def sender_in(self, known: "Mapping[str, Sender]") -> "Sender":
        return self._locate(known)[0]

    def _locate(self, known: "Mapping[str, Sender]") -> "tuple[Sender, Path | None]":
        """A sender that is `like` a built-in one has that one's samples."""
        named = catalog.choose(known, self.sender) if self.sender else None
        if self.sample is None:
            return named or known[DEFAULT_SENDER], None
        owner = (named.definition.like or named.name) if named else None
        path = samples.locate(self.sample, owner)
        if named and path.parent.name != owner:
            title = known[path.parent.name].title
            raise UsageError(f"That sample is {title}'s. Leave out --sender.")
        return named or known[path.parent.name], path

    def draft(self, known: "Mapping[str, Sender]") -> "tuple[Sender, Message]":
        if (self.sample is None) == (self.payload is None):
            raise UsageError("Give either a sample or a payload.")
        sender, path = self._locate(known)
        draft = sender.draft(read_text(path) if path else self.payload or "")
        # A sample gets a fresh id each time; the user's own payload keeps the one it has.
        own_id, own_name = sender.identity(draft)
        id = self.id or (sender.new_id() if path or not own_id else None)
        name = self.event
        if not (name or own_name) and sender.extraction.name.headers:
            separator = sender.definition.event_separator
            name = path.stem.replace(".", separator) if path else "unnamed"
        draft = sender.edit(sender.label(draft, id=id, name=name), self.set)
        return sender, sender.addressed(draft, self.subscription) if self.subscription else draft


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


class ReplayRequest(Target, frozen=True):
    filter: str = ""
    seq: int | None = None
    """One event, in place of a filter."""
    attempt: Annotated[int, Meta(ge=1)] | None = None
    """Its number, from 1."""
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
    edited: bool = False
    status: int | None = None
    error: str | None = None
    duration: float = 0
    body: str = ""
    skipped: str | None = None
    """Why it was not sent."""
    note: str | None = None
    """Why it was not signed afresh, though it is verified."""


class GivenUp(Struct, frozen=True):
    destination: str
    count: int
    id: str | None = None
    """Of the one event that was skipped."""
