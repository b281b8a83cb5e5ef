"""The data model: events, their attempts and their forwards."""

import json
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Literal

from msgspec import Struct

from hookwell.http_messages import Reply, Request, is_success

State = Literal["accepted", "failing", "rejected", "recovered", "probe"]
Reason = Literal[
    "bad-signature",
    "old-secret",
    "expired",
    "not-yet-valid",
    "wrong-issuer",
    "wrong-subject",
    "wrong-algorithm",
    "missing-claim",
    "unsigned",
    "unknown-signature",
    "malformed",
    "too-large",
    "incomplete",
    "not-checked",
]
Outcome = Literal["answered", "stalling", "gave-up", "reset", "close", "garbage", "interrupted"]
CheckResult = Literal["passed", "failed", "skipped"]
AppResult = Literal["ok", "waiting", "error"]
Json = dict[str, Any]

WRONG_SECRET: tuple[Reason, ...] = ("bad-signature", "old-secret", "wrong-subject")
"""A request that is rejected for one of these may be genuine under a secret that comes later."""
DEFAULT_SECRET = "default"
"""The name of a secret that was given none."""


class Alphabet(IntEnum):
    """How a payload is spelled, which tells a search how far it can trust the raw text."""

    ASCII = 0
    UNICODE = 1
    DISGUISED = 2
    """Other characters stand for ASCII letters in it, as `ß` does for `ss`."""


class Verification(Struct, gc=False):
    """What a request says about itself, and whether that can be believed."""

    sender: str
    id: str
    name: str
    message: str = ""
    namespace: str = ""
    resource_type: str = ""
    resource_id: str = ""
    subscription: str = ""
    anonymous: bool = False
    """It has no id, and equal content does not make it the same event."""

    payload: str | None = None
    """JSON text: exactly as sent, or what a form, XML or plain text decodes to."""
    payload_is_body: bool = False
    alphabet: int = Alphabet.ASCII
    excerpt: str | None = None
    """The start of a body that has no payload, for searches."""
    data_path: str = "data"
    """Where `data.` starts in the payload."""
    volatile: str = ""
    """The paths, a line each, of values that differ between attempts at the same payload."""

    whole: bool = True
    """The request was read to its end."""
    checks: str = ""
    """See `encode_checks`."""
    proof: str = ""
    """`signature:HEADER` or `credential:HEADER`, so that output can show one and mask the other."""
    secret: str = ""
    """The name of the secret that verified it."""
    reason: Reason | None = None
    explanation: str | None = None
    probe: bool = False
    reply: Reply | None = None
    """What the sender wants with a 2xx, as in a handshake."""
    status: int = 200
    """The 2xx that the sender wants."""

    @property
    def verified(self) -> bool:
        return bool(self.secret)


_CHECK_MARKS: dict[str, CheckResult] = {"+": "passed", "-": "failed", "?": "skipped"}


def encode_checks(checks: Mapping[str, CheckResult]) -> str:
    """The short form in which they are stored: `+format -signature ?times`."""
    marks = {result: mark for mark, result in _CHECK_MARKS.items()}
    return " ".join(marks[result] + name for name, result in checks.items())


def decode_checks(text: str) -> dict[str, CheckResult]:
    return {word[1:]: _CHECK_MARKS[word[0]] for word in text.split()}


class NewAttempt(Struct, gc=False):
    """An attempt on its way to the database."""

    id: int
    """The time of arrival in microseconds, made unique."""
    request: Request
    verification: Verification
    admitted: bool
    """It is genuine, or the settings let it in."""
    refused: bool
    """It was not admitted when it first arrived."""
    status: int | None = None
    outcome: Outcome = "answered"
    duration: float = 0.0
    step: str | None = None
    reply: Reply | None = None
    imported: bool = False
    routable: bool = True
    """It may still be forwarded."""

    @property
    def state(self) -> State:
        """An event takes the best state among its attempts."""
        if self.verification.probe:
            return "probe"
        if not self.admitted:
            return "rejected"
        if self.refused:
            return "recovered"
        return "accepted" if is_success(self.status) else "failing"


class Event(Struct, frozen=True):
    """The attempts that share a sender and an id."""

    seq: int
    """The id of the first attempt, so also the time of arrival in microseconds."""
    id: str
    name: str
    sender: str
    state: State
    verified: bool
    reason: Reason | None
    attempts: int
    changed: bool
    """Its attempts do not all carry the same payload."""
    versions: int
    message: str
    namespace: str
    resource_type: str
    resource_id: str
    subscriptions: tuple[str, ...]
    path: str
    """Of the first attempt."""
    pinned: bool
    accepted_by: int | None
    """The attempt that made it accepted or recovered."""
    app: AppResult | None
    """How forwards and replays to the user's app went: the worst of the latest per URL."""
    data_path: str
    payload_text: str | None
    """That of the default attempt."""

    @property
    def received(self) -> float:
        return self.seq / 1e6

    @property
    def default_attempt(self) -> int:
        """The id of the attempt that every command uses unless it is told to use another."""
        return self.accepted_by or self.seq

    @property
    def payload(self) -> Any:
        """The decoded payload: for a token, all of its claims."""
        return json.loads(self.payload_text or "null")


class Attempt(Struct, frozen=True):
    """One HTTP request, and what happened to it."""

    id: int
    event: int
    name: str
    """The event's name as this attempt gives it."""
    message: str
    method: str
    path: str
    subscription: str
    secret: str
    """The name of the secret that verified it. With the two above, it makes the recipient."""
    checks: dict[str, CheckResult]
    reason: Reason | None
    explanation: str | None
    step: str | None
    """The step of a fault plan that was applied."""
    status: int | None
    outcome: Outcome
    duration: float
    duplicate: bool
    """Its recipient had accepted the event already."""
    changed: bool
    """Its payload differs from the event's first."""
    version: int
    """Which of the event's payloads it carries, from 1."""
    state: State
    refused: bool
    whole: bool
    imported: bool
    proof: str
    size: int

    @property
    def received(self) -> float:
        return self.id / 1e6

    @property
    def recovered(self) -> bool:
        return self.state == "recovered"


class Forward(Struct, frozen=True):
    """One delivery of an event to the user's app."""

    id: int
    event: int
    attempt: int
    """The attempt whose request is sent."""
    kind: Literal["forward", "relay", "replay"]
    destination: str
    """The URL that the user gave, with its credentials masked."""
    url: str
    """The URL that this attempt goes to, without the query."""
    result: AppResult = "waiting"
    sent: float | None = None
    signed_afresh: bool = False
    edited: bool = False
    tries: int = 0
    status: int | None = None
    error: str | None = None
    duration: float | None = None
    headers: tuple[tuple[str, str], ...] = ()
    body: str = ""
    request: Request | None = None
    """What was sent, with the user's own credentials masked."""


class Group(Struct, frozen=True):
    """How many events share these traits."""

    name: str
    state: State
    subscriptions: tuple[str, ...]
    sender: str
    namespace: str
    resource_type: str
    verified: bool
    changed: bool
    total: int
