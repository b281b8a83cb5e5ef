"""The events that the user chooses for `send` or `check`: samples, scenarios, files or exports."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import tee
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from hookwell.archive import har_import, ndjson
from hookwell.archive.source import records
from hookwell.errors import UsageError
from hookwell.filters import Filter
from hookwell.http_messages import Request, is_success
from hookwell.payload import jsontext
from hookwell.render.mask import MASK
from hookwell.render.text import printable, read_text
from hookwell.senders import UNKNOWN, scenarios
from hookwell.senders.outgoing import Outgoing
from hookwell.store.reader import Reader

EventSource = str | os.PathLike[str] | Mapping[str, Any]
"""The name of a sample, a scenario or a file, or else a payload."""

_GAP = re.compile(r"[\s\ufeff]*")


class _Summary(Struct):
    """The fields that we need from a line of an export. The user chose the file, so we trust it."""

    format: int
    history: Raw
    sender: str
    id: str
    name: str
    state: str


class Selection:
    def __init__(self, sender: str | None = None) -> None:
        """`sender` is the one that the user named, and overrides any that a file names."""
        self._sender = sender
        self._sources: list[list[Outgoing] | tuple[str, object]] = []
        self.left_out: list[str] = []
        """A message for each captured event that will not be sent."""
        self.unverified = False
        """An event was left out because it was not verified, and not just for being a probe."""

    def events(self) -> list[Outgoing]:
        """Each call gives a scenario's placeholders fresh values."""
        events = (
            event
            for source in self._sources
            for event in (
                source if isinstance(source, list) else scenarios.read(*source, self._sender)
            )
        )
        return [replace(event, sender=self._sender or event.sender) for event in events]

    def add(self, what: EventSource) -> None:
        if isinstance(what, Mapping):
            self._sources.append([Outgoing(payload=jsontext.dump(dict(what)))])
        elif not isinstance(what, str) or _is_file(what):
            self.add_text(read_text(Path(what)), what)
        elif path := scenarios.locate(what, self._sender):
            self.add_text(read_text(path), what)
        else:
            self._sources.append([Outgoing(sample=what)])

    def add_text(self, text: str, source: object) -> None:
        if not text.strip():
            raise UsageError(f"{source} is empty. Give a JSON payload, a scenario or an export.")
        if _is_har(text):
            raise UsageError(
                f"{source} is HAR, which does not record what was verified. Run `hookwell import` "
                "on it, then `hookwell export | hookwell send -`."
            )
        if _summary(next(_values(text))):
            self._add_export(_values(text), source)
        else:
            self._sources.append((text, source))

    def add_captured(self, reader: Reader, filter: Filter) -> None:
        export = b"".join(ndjson.write(records(reader, reader.stream(filter), reveal=False)))
        self._add_export(_values(export.decode()), "The capture")

    def _add_export(self, lines: Iterable[str], source: object) -> None:
        events = []
        lines, copies = tee(lines)
        for archived, event in zip(ndjson.read(lines, source), map(_summary, copies), strict=True):
            if event is None:
                raise UsageError(f"{source} has an event with no sender or id. Export it again.")
            # Signing an unverified request would turn a forgery into a genuine delivery.
            # An unknown sender's request is never signed, so an accepted one can go as it came.
            as_it_came = event.sender == UNKNOWN and event.state != "rejected"
            whole = (attempt for attempt in archived.history if attempt.was_whole)
            usable = [attempt for attempt in whole if attempt.reason is None or as_it_came]
            if usable and event.state != "probe":
                accepted = (one for one in usable if is_success(one.status) or one.recovered)
                attempt = next(accepted, usable[0])
                request = _without_masked(Request.from_head(attempt.head, attempt.body))
                events.append(Outgoing(request=request, sender=event.sender))
            else:
                why = "a probe" if event.state == "probe" else "not verified, so it is not signed"
                self.unverified |= event.state != "probe"
                self.left_out.append(printable(f"Left out {event.name} {event.id}: it was {why}."))
        self._sources.append(events)


def _is_file(name: str) -> bool:
    """Unlike Path.is_file, this is true of a pipe, and never raises."""
    return os.path.exists(name) and not os.path.isdir(name)  # noqa: PTH110, PTH112


def _is_har(text: str) -> bool:
    return bool(har_import.START.match(text)) and '"startedDateTime"' in text


def _summary(line: str) -> _Summary | None:
    try:
        return msgspec.json.decode(line, type=_Summary, strict=False)
    except (msgspec.DecodeError, RecursionError):
        return None


def _values(text: str) -> Iterator[str]:
    """The text of each JSON value in turn, as an export may have been through a formatter."""
    end = 0
    while (gap := _GAP.match(text, end)) and (start := gap.end()) < len(text):
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
        except (ValueError, RecursionError):  # The caller reports the error.
            end = len(text)
        yield text[start:end]


def _without_masked(request: Request) -> Request:
    """Drop the headers and query parameters whose values the export masked."""
    mask, (path, _, query) = MASK.encode(), request.target.partition(b"?")
    query = b"&".join(part for part in query.split(b"&") if not part.endswith(b"=" + mask))
    headers = tuple((name, value) for name, value in request.headers if value != mask)
    return replace(request, target=path + b"?" + query if query else path, headers=headers)
