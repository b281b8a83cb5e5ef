"""What every export is made from: events with their requests, credentials masked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from hookwell.config.urls import destination_url
from hookwell.http_messages import Reply, Request
from hookwell.model import Attempt, Event, Forward
from hookwell.render.mask import mask_forward, mask_reply, mask_request
from hookwell.store.reader import Reader


class Exchange(NamedTuple):
    attempt: Attempt
    request: Request
    reply: Reply | None


class Record(NamedTuple):
    event: Event
    exchanges: Iterator[Exchange]
    """Loaded one at a time."""
    forwards: Iterator[Forward]


def exchange(reader: Reader, attempt: Attempt, *, reveal: bool) -> Exchange:
    request, reply = reader.exchange(attempt.id)
    if reveal:
        return Exchange(attempt, request, reply)
    return Exchange(attempt, mask_request(request, attempt.proof), reply and mask_reply(reply))


def records(reader: Reader, pages: Iterable[list[Event]], *, reveal: bool) -> Iterator[Record]:
    for events in pages:
        seqs = [event.seq for event in events]
        attempts, forwards = defaultdict(list), defaultdict(list)
        for attempt in reader.attempts_of(seqs):
            attempts[attempt.event].append(attempt)
        for forward in reader.forwards(seqs):
            forwards[forward.event].append(forward)
        for event in events:
            if own := attempts[event.seq]:
                exchanges = (exchange(reader, attempt, reveal=reveal) for attempt in own)
                yield Record(event, exchanges, _sent(reader, forwards[event.seq], own[0], reveal))


def _sent(
    reader: Reader, forwards: list[Forward], attempt: Attempt, reveal: bool
) -> Iterator[Forward]:
    for forward in map(reader.with_request, forwards):
        yield forward if reveal else mask_forward(forward, attempt.proof)


def record_of(reader: Reader, event: Event, attempt: Attempt, *, reveal: bool) -> Record:
    """The event as if it had only this attempt."""
    alone = replace(event, accepted_by=attempt.id, payload_text=reader.payload(attempt.id))
    return Record(alone, iter([exchange(reader, attempt, reveal=reveal)]), iter([]))


def original_url(request: Request) -> str:
    """The URL that the sender used, as far as the request tells."""
    scheme = "https" if request.header("X-Forwarded-Proto") == "https" else "http"
    host = request.header("Host") or ""
    host = host if re.fullmatch(r"[\w.-]+(:\d{1,5})?|\[::1\](:\d{1,5})?", host, re.ASCII) else ""
    return destination_url(f"{scheme}://{host or 'localhost'}", request)
