"""The data model."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self
from urllib.parse import quote_from_bytes

from msgspec import Struct
from msgspec.structs import replace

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
    "malformed",
    "too-large",
    "incomplete",
]
Outcome = Literal["answered", "stalling", "gave-up", "reset", "close", "garbage", "interrupted"]
Json = dict[str, Any]
Headers = tuple[tuple[bytes, bytes], ...]

NOT_WHOLE: tuple[Reason, ...] = ("too-large", "incomplete")
"""A request that is rejected for one of these was not read to its end."""
HEADER_NAME = r"[A-Za-z0-9_!#$%&'*+.^`|~-]+"
CONNECTION_HEADERS = frozenset({
    "connection", "content-length", "expect", "host", "keep-alive", "proxy-authorization",
    "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
    "accept-encoding",  # Without it, an answer comes back readable.
})  # fmt: skip
"""These belong to one connection, and are not passed on."""
_PRINTABLE_ASCII = bytes(range(0x21, 0x7F))


def is_success(status: int | None) -> bool:
    return status is not None and 200 <= status < 300


def decode_headers(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[str, str]]:
    return [
        (name.decode(errors="replace"), value.decode(errors="replace")) for name, value in headers
    ]


class Request(Struct, frozen=True, gc=False):
    """An HTTP request as it crossed the wire. Everything else derives from these bytes."""

    method: str = "POST"
    target: bytes = b"/"
    headers: Headers = ()
    body: bytes = b""
    version: str = "1.1"

    @property
    def head(self) -> bytes:
        """The request line and the header lines."""
        line = b"%b %b HTTP/%b" % (self.method.encode(), self.target, self.version.encode())
        return b"\r\n".join([line, *map(b": ".join, self.headers)])

    @classmethod
    def from_head(cls, head: bytes, body: bytes) -> Self:
        line, *header_lines = head.split(b"\r\n")
        method, _, rest = line.partition(b" ")
        target, _, version = rest.rpartition(b" HTTP/")
        headers = tuple(header.partition(b": ")[::2] for header in header_lines)
        return cls(method.decode(), target, headers, body, version.decode())

    @property
    def path(self) -> str:
        return quote_from_bytes(self.target.partition(b"?")[0], _PRINTABLE_ASCII)

    @property
    def query(self) -> str:
        return quote_from_bytes(self.target.partition(b"?")[2], _PRINTABLE_ASCII)

    def header(self, name: str) -> str | None:
        wanted = name.lower().encode()
        for key, value in self.headers:
            if key.lower() == wanted:
                return value.decode(errors="replace").strip()
        return None

    def with_headers(self, changes: Mapping[str, str | None]) -> Self:
        """A copy with these headers replaced, or removed where the value is None."""
        changed = {name.lower().encode() for name in changes}
        kept = [header for header in self.headers if header[0].lower() not in changed]
        added = [(name.encode(), value.encode()) for name, value in changes.items() if value]
        return replace(self, headers=(*kept, *added))

    def with_body(self, body: bytes) -> Self:
        return replace(self, body=body)


UNREAD = Request("-", b"-")
"""Stands for a request of which nothing could be kept."""


class Reply(Struct, frozen=True):
    """The headers and body of an answer."""

    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""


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
    payload: str | None = None
    """JSON text, exactly as sent."""
    searchable: str | None = None
    """The text that filters search, where that differs from the payload."""
    reason: Reason | None = None
    explanation: str | None = None
    probe: bool = False
    handshake: Reply | None = None
    """The answer that the sender's protocol asks for."""

    @property
    def verified(self) -> bool:
        return self.reason is None and not self.probe


class NewAttempt(Struct, gc=False):
    """An attempt on its way to the database."""

    id: int
    """The time of arrival in microseconds, made unique."""
    request: Request
    finding: Verification
    state: State
    """What this attempt alone would make of its event."""
    status: int | None
    outcome: Outcome = "answered"
    duration: float = 0.0
    step: str | None = None
    reply: Reply | None = None
    imported: bool = False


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
    message: str
    namespace: str
    resource_type: str
    resource_id: str
    subscriptions: tuple[str, ...]
    pinned: bool
    accepted_by: int | None
    """The attempt that made it accepted or recovered."""
    app: Literal["ok", "waiting", "error"] | None
    """How forwards and replays to the user's app went: the worst of the latest per URL."""
    payload_text: str | None

    @property
    def received(self) -> float:
        return self.seq / 1e6

    @property
    def payload(self) -> Any:
        """The decoded payload: for Epoch, all of the token's claims."""
        return json.loads(self.payload_text or "null")


class Attempt(Struct, frozen=True):
    """One HTTP request, and what happened to it."""

    id: int
    event: int
    subscription: str
    reason: Reason | None
    explanation: str | None
    step: str | None
    """The step of a fault plan that it met."""
    status: int | None
    outcome: Outcome
    duration: float
    duplicate: bool
    recovered: bool
    imported: bool
    size: int

    @property
    def received(self) -> float:
        return self.id / 1e6


class Forward(Struct, frozen=True):
    """One delivery of an event to the user's app."""

    id: int
    event: int
    kind: Literal["forward", "relay", "replay"]
    destination: str
    result: Literal["ok", "waiting", "error"]
    sent: float | None
    signed_afresh: bool
    status: int | None
    error: str | None
    duration: float | None
    body: str


class Group(Struct, frozen=True):
    """How many events share these traits."""

    name: str
    state: State
    subscriptions: tuple[str, ...]
    sender: str
    namespace: str
    resource_type: str
    verified: bool
    total: int
