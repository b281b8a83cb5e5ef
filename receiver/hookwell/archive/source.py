"""What every export is made from: events with their requests, credentials masked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from hookwell.config.urls import destination_url
from hookwell.model import Attempt, Event, Forward, Reply, Request
from hookwell.store.reader import Reader

MASK = "***"
_CREDENTIALS = frozenset(
    {"authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key"}
)


class Exchange(NamedTuple):
    attempt: Attempt
    request: Request
    reply: Reply | None


class Record(NamedTuple):
    event: Event
    exchanges: Iterator[Exchange]
    """Loaded one at a time."""
    forwards: list[Forward]


def records(reader: Reader, pages: Iterable[list[Event]], *, reveal: bool) -> Iterator[Record]:
    def exchange(attempt: Attempt) -> Exchange:
        request, reply = reader.exchange(attempt.id)
        return Exchange(attempt, *((request, reply) if reveal else _masked(request, reply)))

    for events in pages:
        seqs = [event.seq for event in events]
        attempts, forwards = defaultdict(list), defaultdict(list)
        for attempt in reader.attempts_of(seqs):
            attempts[attempt.event].append(attempt)
        for forward in reader.forwards(seqs):
            forwards[forward.event].append(forward)
        for event in events:
            yield Record(event, map(exchange, attempts[event.seq]), forwards[event.seq])


def _masked(request: Request, reply: Reply | None) -> tuple[Request, Reply | None]:
    headers = tuple(
        (name, MASK.encode() if name.decode("latin-1").lower() in _CREDENTIALS else value)
        for name, value in request.headers
    )
    if reply:
        sent = ((name, MASK if name.lower() in _CREDENTIALS else v) for name, v in reply.headers)
        reply = Reply(tuple(sent), reply.body)
    return replace(request, headers=headers), reply


def original_url(request: Request) -> str:
    """The URL that the sender used, as far as the request tells."""
    scheme = "https" if request.header("X-Forwarded-Proto") == "https" else "http"
    host = request.header("Host") or ""
    host = host if re.fullmatch(r"[\w.-]+(:\d{1,5})?|\[::1\](:\d{1,5})?", host, re.ASCII) else ""
    return destination_url(f"{scheme}://{host or 'localhost'}", request)
