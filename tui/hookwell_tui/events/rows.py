"""Loading the data for the event list's visible rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookwell.filters import Filter
from hookwell.filters.fields import ALIASES, FIELDS
from hookwell.model import Attempt, Event, Forward
from hookwell.payload import jsontext
from hookwell.payload.paths import field_path, lookup_all
from hookwell.render.mask import mask_header
from hookwell.store.reader import Reader
from hookwell_tui import forwards, labels

BADGES_SHOWN = 8
MAX_PAYLOAD_SIZE = 2**17
"""Rows load in the UI thread, so fields of a larger payload are shown as an ellipsis."""
_EVENT_FIELDS = {
    "id": "id",
    "namespace": "namespace",
    "type": "resource_type",
    "resource": "resource_id",
}
_ATTEMPT_FIELDS = ("subscription", "method", "secret", "path")


class Row(NamedTuple):
    event: Event
    attempts: list[Attempt]
    """The last BADGES_SHOWN attempts."""
    forward: Forward | None
    app_error: str
    values: dict[str, str]
    """The value of each field that the filter tests."""
    previous: int | None = None
    marked: bool = False


def filtered_fields(filter: Filter) -> list[str]:
    """The fields that a filter tests, except those that every row shows anyway."""
    names = (term.field for term in filter.terms if term.field)
    fields = dict.fromkeys(n if "." in n else ALIASES.get(n.lower(), n.lower()) for n in names)
    return [f for f in fields if f not in FIELDS or f in _EVENT_FIELDS or f in _ATTEMPT_FIELDS]


def load(reader: Reader, seqs: Sequence[int], fields: Sequence[str]) -> Iterator[Row]:
    worst = forwards.worst(reader, seqs)
    first_attempts = {attempt.event: [attempt] for attempt in reader.attempts_by_id(seqs)}
    for event in reader.events(seqs):
        retried = event.attempts > 1
        attempts = (
            reader.attempts(event.seq, last=BADGES_SHOWN)
            if retried
            else first_attempts.get(event.seq)
        )
        if attempts:
            values = {field: _value(reader, event, attempts, field) for field in fields}
            forward = worst.get(event.seq)
            yield Row(
                event, attempts, forward, labels.app_error(forward) if forward else "", values
            )


def _value(reader: Reader, event: Event, attempts: list[Attempt], field: str) -> str:
    if field in _EVENT_FIELDS:
        return str(getattr(event, _EVENT_FIELDS[field]))
    if field in _ATTEMPT_FIELDS:
        found = [getattr(attempt, field) for attempt in attempts]
    else:
        versions = {attempt.version: attempt for attempt in attempts}.values()
        found = [value for one in versions for value in _read(reader, event, one, field)]
    return ", ".join(dict.fromkeys(found))[:200]


def _read(reader: Reader, event: Event, attempt: Attempt, field: str) -> list[str]:
    root, _, rest = field.partition(".")
    if root.lower() == "header":
        return [mask_header(rest, reader.head(attempt.id).header(rest) or "", attempt.proof)]
    if (
        attempt.size > MAX_PAYLOAD_SIZE
        or len(text := reader.payload(attempt.id) or "0") > MAX_PAYLOAD_SIZE
    ):
        return ["…"]
    path = field_path(f"{root.lower()}.{rest}", event.data_path)
    return [jsontext.as_text(value) for value in lookup_all(jsontext.parse_exact(text), path)]
