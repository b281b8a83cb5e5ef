"""Completions for the filter line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from hookwell.filters import EVERYTHING, quote
from hookwell.filters.fields import FIELDS
from hookwell.http_messages import decode_headers
from hookwell.payload import jsontext
from hookwell.payload.paths import field_path, lookup
from hookwell.render.mask import mask_header
from hookwell.store.reader import Reader
from hookwell_tui.groups.counts import GroupCount

MAX_SUGGESTIONS = 30
SAMPLED = 300
MAX_SAMPLED_SIZE = 2**15
_ATTEMPT_FIELDS = ("path", "method", "secret")
_KEY = r"[\w$@-]+"
_EXAMPLES = {
    "status": ("2xx", "4xx", "5xx"),
    "attempts": (">1",),
    "since": ("1m", "10m", "1h", "1d"),
    "until": ("10m", "1h"),
}


def recent_values(reader: Reader, also: int | None) -> dict[str, set[str]]:
    """Sample paths, headers and payload values from the latest events and the event `also`."""
    attempts = reader.attempts_by_id([also or 0, *reader.find(EVERYTHING, SAMPLED)])
    seen = defaultdict(set)
    for attempt in attempts:
        for field in _ATTEMPT_FIELDS:
            seen[field].add(getattr(attempt, field))
        for name, value in decode_headers(reader.head(attempt.id).headers)[:50]:
            if re.fullmatch(_KEY, name):
                is_public = mask_header(name, value, attempt.proof) == value
                seen[f"header.{name.lower()}"].add(value.strip() if is_public else "*")
    small = [attempt.id for attempt in attempts if attempt.size <= MAX_SAMPLED_SIZE]
    for event in reader.events(small, payloads=True):
        payload = jsontext.parse_exact(event.payload_text or "0")
        try:
            leaves = _leaves(lookup(payload, field_path("data", event.data_path)), "data")
        except LookupError:
            leaves = _leaves(payload, "payload")
        for path, value in leaves:
            seen[path].add(value)
    return {
        field: {_suggested_value(value) for value in values if value}
        for field, values in seen.items()
    }


class Completions:
    def __init__(self) -> None:
        self.groups: list[GroupCount] = []
        self.recent: dict[str, set[str]] = {}

    def suggest(self, typed: str) -> list[str]:
        """Each way to complete the last word, as a whole filter."""
        field, prefix = _last_word(typed)
        fields = (f"{name}:" for name in (*FIELDS, *sorted(self.recent)))
        options = self._values(field) if field else fields
        matching = (
            one for one in dict.fromkeys(options) if one.startswith(prefix) and one != prefix
        )
        return [typed.removesuffix(prefix) + option for option in matching][:MAX_SUGGESTIONS]

    def while_typing(self, typed: str) -> str:
        """The filter to apply while the last word may still be incomplete."""
        field, prefix = _last_word(typed)
        if not prefix or not self.suggest(typed):
            return typed
        if not field:  # The start of a field's name is not text to search for.
            return typed.removesuffix(prefix).removesuffix("-")
        return self.expand_prefix(typed)

    def expand_prefix(self, typed: str) -> str:
        """Add `*` if the last value is only the start of a known name."""
        field, prefix = _last_word(typed)
        names = self._names(field)
        is_start = prefix not in names and any(name.startswith(prefix) for name in names)
        return typed + "*" if prefix and is_start and '"' not in prefix else typed

    def _values(self, field: str) -> Iterable[str]:
        if field not in FIELDS:
            return sorted(self.recent.get(field, ()))
        return [*_EXAMPLES.get(field, ()), *FIELDS[field].choices, *self._names(field)]

    def _names(self, field: str) -> list[str]:
        seen = {value for group in self.groups for value in _seen(group, field) if value}
        recent = self.recent.get(field, ()) if field in _ATTEMPT_FIELDS else ()
        return sorted([*map(filter_value, seen), *recent])


def _last_word(typed: str) -> tuple[str, str]:
    """The last word's field, if it has one, and the text to complete."""
    field, colon, values = re.split(r"\s", typed)[-1].removeprefix("-").partition(":")
    if not colon:
        return "", field
    return field.lower() if field.lower() in FIELDS else field, values.rpartition(",")[2]


def _seen(group: GroupCount, field: str) -> Iterable[str]:
    return {
        "event": [group.name],
        "sender": [group.sender],
        "namespace": [group.namespace],
        "type": [group.resource_type],
        "subscription": list(group.subscriptions),
    }.get(field, [])


def filter_value(value: str) -> str:
    """The value as it is written in a filter, with quotes only if needed."""
    return value if re.fullmatch(r'[^\s,"*<>=][^\s,"*]*', value) else quote(value)


def _suggested_value(value: str) -> str:
    return filter_value(value) if len(value) < 80 and value.isprintable() and value != "*" else "*"


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in list(value.items())[:50]:
            if re.fullmatch(_KEY, key):
                yield from _leaves(item, f"{path}.{key}")
    elif "." in path and not isinstance(value, list):
        yield path, jsontext.as_text(value)
