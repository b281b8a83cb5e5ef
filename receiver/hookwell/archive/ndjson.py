"""Hookwell's own format: an event to a line, with the raw bytes of every attempt."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from hookwell.archive.source import Record
from hookwell.config.urls import resolved_url
from hookwell.errors import UsageError
from hookwell.http_messages import UNREAD, Reply, Request, is_success
from hookwell.model import Forward, Outcome, Reason
from hookwell.render import views
from hookwell.render.mask import mask_url
from hookwell.render.text import printable

FORMAT = 2
_YEAR_9000 = 221_845_392_000_000_000
Status = Annotated[int, Meta(ge=100, le=999)]
Seconds = Annotated[float, Meta(ge=0, le=10**9)]
Head = Annotated[bytes, Meta(min_length=1)]


class ArchivedAttempt(Struct, frozen=True):
    id: Annotated[int, Meta(gt=0, lt=_YEAR_9000)]
    head: Head
    body: bytes
    status: Status | None
    outcome: Outcome
    duration: Seconds
    step: str | None = None
    reason: Reason | None = None
    explanation: str | None = None
    recovered: bool = False
    reply: Reply | None = None
    # Format 1 has neither of these.
    refused: bool | None = None
    whole: bool | None = None

    @property
    def was_refused(self) -> bool:
        if self.refused is None:
            return self.recovered or (bool(self.reason) and not is_success(self.status))
        return self.refused

    @property
    def was_whole(self) -> bool:
        if self.whole is None:
            return self.reason not in ("too-large", "incomplete") and self.head != UNREAD.head
        return self.whole

    def __post_init__(self) -> None:
        if not self.head.partition(b"\r\n")[0].rpartition(b" HTTP/")[2].isascii():
            raise ValueError("`head` does not start with a request line")
        if not self.head.partition(b" ")[0].isascii():
            raise ValueError("`head` does not start with a method")


class ArchivedRequest(Struct, frozen=True):
    method: str
    target: str
    headers: list[tuple[str, str]]
    body: str

    def restore(self) -> Request:
        def line(text: str) -> bytes:
            return printable(text).encode()

        headers = tuple((line(name), line(value)) for name, value in self.headers)
        return Request(
            line(self.method).decode().replace(" ", ""),
            line(self.target),
            headers,
            self.body.encode(),
        )


class ArchivedForward(Struct, frozen=True):
    kind: Literal["forward", "relay", "replay"]
    destination: str
    result: Literal["ok", "waiting", "error"]
    sent: Annotated[datetime, Meta(tz=True)] | None
    signed_afresh: bool
    status: Status | None
    error: str | None
    duration: Seconds | None
    body: str
    # Format 1 has none of these.
    attempt: int = 0
    url: str | None = None
    edited: bool = False
    tries: Annotated[int, Meta(ge=0, le=10**9)] = 1
    headers: tuple[tuple[str, str], ...] = ()
    request: ArchivedRequest | None = None

    def __post_init__(self) -> None:
        urlsplit(self.destination)  # It raises ValueError too.
        if self.sent and not 1971 < self.sent.year < 9000:
            raise ValueError("`sent` is not a likely time")

    def restore(self, attempt: int, path: str) -> Forward:
        fields = msgspec.structs.asdict(self)
        fields["attempt"], fields["sent"] = attempt, self.sent and self.sent.timestamp()
        fields["destination"] = destination = mask_url(self.destination)
        fields["url"] = self.url or resolved_url(destination, path)
        fields["request"] = self.request and self.request.restore()
        return Forward(id=0, event=0, **fields)


class ArchivedEvent(Struct, frozen=True):
    """What an import reads of a line. The rest is there for other programs, and is not trusted."""

    format: Literal[1, 2]
    history: Annotated[list[ArchivedAttempt], Meta(min_length=1)]
    pinned: bool = False
    forwards: list[ArchivedForward] = []


def write(records: Iterable[Record]) -> Iterator[bytes]:
    for event, exchanges, forwards in records:
        line = {"format": FORMAT} | views.event_json(event)
        line["forwards"] = [views.forward_json(forward) for forward in forwards]
        # The history goes last and piece by piece, as it may be of any length.
        yield views.encode(line)[:-1] + b',"history":['
        for number, (attempt, request, reply) in enumerate(exchanges):
            raw = {"head": request.head, "body": request.body, "reply": reply}
            yield b"," * bool(number) + views.encode(views.attempt_json(attempt) | raw)
        yield b"]}\n"


def read(lines: Iterable[str], source: object) -> Iterator[ArchivedEvent]:
    decode = msgspec.json.Decoder(ArchivedEvent, strict=False).decode
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            yield decode(line.strip().lstrip("\ufeff"))  # Joined files carry a BOM each.
        except (msgspec.DecodeError, RecursionError) as error:
            raise UsageError(
                f"{source}, line {number}: {error}. "
                "Import takes HAR, or what `hookwell export` writes: an event to a line."
            ) from None


class Imported(Struct):
    imported: int = 0
    unverified: int = 0
    already_there: int = 0

    def add(self, other: "Imported") -> None:
        self.imported += other.imported
        self.unverified += other.unverified
        self.already_there += other.already_there
