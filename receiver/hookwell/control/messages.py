"""The control port's requests and answers."""

import json
from typing import Annotated, Any, Self

from msgspec import Meta, Raw, Struct

from hookwell.faults.rules import RuleSpec
from hookwell.model import DEFAULT_SECRET
from hookwell.outbound.status import QueueStatus
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.keyring import Key, Secret


class RuleStatus(Struct, frozen=True):
    description: str
    rule: RuleSpec
    starts: float
    ends: float | None


class Status(Struct, frozen=True):
    url: str | None
    started: float
    revision: int
    """Goes up whenever anything changes."""
    received: int
    """Attempts since the start."""
    rules: list[RuleStatus]
    secrets: dict[str, str]
    """Where each secret came from, by `sender`, with `/subscription` and `:name` if any."""
    senders: list[str]
    subscriptions: list[str]
    forward: list[str]
    queues: list[QueueStatus]
    relay: bool
    accept_unverified: bool
    forward_unverified: bool
    problem: str | None
    notices: list[tuple[int, str]]


class SecretEntered(Struct, frozen=True):
    recovered: int
    overridden_by: str | None
    """The environment variable that will win again at the next start."""
    replaced: bool
    """It took the place of another that the user had given."""


class SecretInfo(Struct, frozen=True):
    sender: str
    name: str
    subscription: str
    origin: str

    @classmethod
    def of(cls, key: Key) -> Self:
        return cls(key.sender, key.name, key.subscription, key.origin)


class WaitResult(Struct, frozen=True):
    complete: bool
    events: list[Raw]
    """Left as JSON text, so that payloads keep their exact values."""
    misses: list[dict[str, Any]]
    quiet: bool = True
    """False if enough came, but more was still coming when the time was up."""

    def found(self) -> list[dict[str, Any]]:
        return [json.loads(bytes(event)) for event in self.events]


Seq = Annotated[int, Meta(ge=0, le=2**62)]


class NoQuery(Struct, forbid_unknown_fields=True):
    pass


class FilterQuery(Struct, forbid_unknown_fields=True):
    filter: str = ""


class ListQuery(FilterQuery):
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100
    before: Seq | None = None


class WaitQuery(FilterQuery):
    count: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    timeout: Annotated[float, Meta(ge=0, le=10**7)] = 30
    new: bool = False
    quiet_for: Annotated[float, Meta(ge=0, le=10**7)] = 0


class DeleteQuery(FilterQuery):
    up_to: Seq | None = None
    """Keep the events after this one, which came after the user confirmed."""
    seq: Seq | None = None


class Deleted(Struct, frozen=True):
    deleted: int


class PinRequest(Struct, forbid_unknown_fields=True):
    seq: Seq
    pinned: bool = True


class SecretName(Struct, kw_only=True, forbid_unknown_fields=True):
    sender: str = DEFAULT_SENDER
    subscription: str = ""
    name: str = DEFAULT_SECRET


class SecretRequest(SecretName):
    secret: Secret


class EventQuery(Struct, forbid_unknown_fields=True):
    sender: str | None = None
    attempt: Annotated[int, Meta(ge=1)] | None = None
    unmasked: bool = False


class QueueName(Struct, forbid_unknown_fields=True):
    destination: str | None = None
