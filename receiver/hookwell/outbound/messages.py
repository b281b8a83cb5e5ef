"""Requests to send or replay, and their results."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from hookwell.config.destination import Target
from hookwell.errors import UsageError
from hookwell.outbound.order import Step
from hookwell.senders.outgoing import Drafted, Outgoing

if TYPE_CHECKING:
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
    new_id: bool = False
    events: list[Outgoing] = []
    """Several events, in place of a sample or a payload. The fields above apply to each."""
    order: list[Step] = []
    """By default, each event goes once, in the order given."""
    usual_subscription: str | None = None
    """The subscription for captured events, and for events that do not name one."""

    def draft(self, known: "Mapping[str, Sender]") -> Drafted:
        """Draft the request's event. There must be only one."""
        event, *others = self.outgoing()
        if others:
            raise UsageError("Only one event can be signed at a time.")
        return event.draft(known, self.usual_subscription)

    def outgoing(self) -> list[Outgoing]:
        events = self.events or [Outgoing(self.sample, self.payload)]
        if self.id and len(events) > 1:
            raise UsageError(f"--id is for one event, and there are {len(events):,}. Leave it out.")
        if self.id and self.new_id:
            raise UsageError("Give either --id or --new-id.")
        if any(step.event >= len(events) for step in self.order):
            raise UsageError("`order` has a position past the last event. Positions start at 0.")
        return [
            replace(
                event,
                sender=self.sender or event.sender,
                event=self.event or event.event,
                id=None if self.new_id else self.id or event.id,
                new_id=self.new_id or event.new_id,
                subscription=self.subscription or event.subscription,
                set=[*event.set, *self.set],
            )
            for event in events
        ]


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
    """Seconds until the next attempt, if there is one."""
    real_wait: float | None
    """What the real sender would wait."""
    id: str = ""
    name: str = ""
    forgery: str | None = None
    unproven: str | None = None
    """Why this error does not prove that the app refuses forgeries."""
    id_was_used: bool = False
    """An event with this id was stored before."""
    notes: list[str] = []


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
    added: list[str] = []
    """A note for each key that `set` added."""


class GivenUp(Struct, frozen=True):
    destination: str
    count: int
    id: str | None = None
    """The id of the event, if a single one was skipped."""
