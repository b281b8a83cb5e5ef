"""What the word that is being typed in a filter could become."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from hookwell.filters import EVERYTHING, quote
from hookwell.filters.fields import FIELDS
from hookwell.model import decode_headers
from hookwell.payload import jsontext
from hookwell.payload.paths import field_path, lookup
from hookwell.render.mask import mask_header
from hookwell.store.reader import Reader
from hookwell_tui.groups.counts import Tally

MOST = 30
SAMPLED = 300
LARGEST_SAMPLED = 2**15
_OF_ATTEMPTS = ("path", "method", "secret")
_KEY = r"[\w$@-]+"
_EXAMPLES = {
    "status": ("2xx", "4xx", "5xx"),
    "attempts": (">1",),
    "since": ("1m", "10m", "1h", "1d"),
    "until": ("10m", "1h"),
}


def recent_values(reader: Reader, also: int | None) -> dict[str, set[str]]:
    """The fields of the latest events and of one more that no group knows, with their values."""
    attempts = reader.attempts_by_id([also or 0, *reader.find(EVERYTHING, SAMPLED)])
    seen = defaultdict(set)
    for attempt in attempts:
        for field in _OF_ATTEMPTS:
            seen[field].add(getattr(attempt, field))
        for name, value in decode_headers(reader.head(attempt.id).headers)[:50]:
            if re.fullmatch(_KEY, name):
                is_public = mask_header(name, value, attempt.proof) == value
                seen[f"header.{name.lower()}"].add(value.strip() if is_public else "*")
    small = [attempt.id for attempt in attempts if attempt.size <= LARGEST_SAMPLED]
    for event in reader.events(small, payloads=True):
        payload = jsontext.parse_exact(event.payload_text or "0")
        try:
            leaves = _leaves(lookup(payload, field_path("data", event.data_path)), "data")
        except LookupError:
            leaves = _leaves(payload, "payload")
        for path, value in leaves:
            seen[path].add(value)
    return {field: {_offered(value) for value in values if value} for field, values in seen.items()}


class Completions:
    def __init__(self) -> None:
        self.groups: list[Tally] = []
        self.recent: dict[str, set[str]] = {}

    def suggest(self, typed: str) -> list[str]:
        """Whole filters, each `typed` with its last word completed."""
        field, begun = _last_word(typed)
        fields = (f"{name}:" for name in (*FIELDS, *sorted(self.recent)))
        options = self._values(field) if field else fields
        fitting = (one for one in dict.fromkeys(options) if one.startswith(begun) and one != begun)
        return [typed.removesuffix(begun) + option for option in fitting][:MOST]

    def so_far(self, typed: str) -> str:
        """What a filter means while its last word may be unfinished."""
        field, begun = _last_word(typed)
        if not begun or not self.suggest(typed):
            return typed
        if not field:  # The start of a field's name is not text to search for.
            return typed.removesuffix(begun).removesuffix("-")
        return self.finished(typed)

    def finished(self, typed: str) -> str:
        """The start of a name that has been seen stands for all that start so."""
        field, begun = _last_word(typed)
        names = self._names(field)
        is_start = begun not in names and any(name.startswith(begun) for name in names)
        return typed + "*" if begun and is_start and '"' not in begun else typed

    def _values(self, field: str) -> Iterable[str]:
        if field not in FIELDS:
            return sorted(self.recent.get(field, ()))
        return [*_EXAMPLES.get(field, ()), *FIELDS[field].choices, *self._names(field)]

    def _names(self, field: str) -> list[str]:
        seen = {value for group in self.groups for value in _seen(group, field) if value}
        recent = self.recent.get(field, ()) if field in _OF_ATTEMPTS else ()
        return sorted([*map(spelled, seen), *recent])


def _last_word(typed: str) -> tuple[str, str]:
    """Its field, if it has one, and the part of it that is being typed."""
    field, colon, values = re.split(r"\s", typed)[-1].removeprefix("-").partition(":")
    if not colon:
        return "", field
    return field.lower() if field.lower() in FIELDS else field, values.rpartition(",")[2]


def _seen(group: Tally, field: str) -> Iterable[str]:
    return {
        "event": [group.name],
        "sender": [group.sender],
        "namespace": [group.namespace],
        "type": [group.resource_type],
        "subscription": list(group.subscriptions),
    }.get(field, [])


def spelled(value: str) -> str:
    return value if re.fullmatch(r'[^\s,"*<>=][^\s,"*]*', value) else quote(value)


def _offered(value: str) -> str:
    return spelled(value) if len(value) < 80 and value.isprintable() and value != "*" else "*"


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in list(value.items())[:50]:
            if re.fullmatch(_KEY, key):
                yield from _leaves(item, f"{path}.{key}")
    elif "." in path and not isinstance(value, list):
        yield path, jsontext.as_text(value)
