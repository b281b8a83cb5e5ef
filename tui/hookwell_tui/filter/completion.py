"""What the word that is being typed in a filter could become."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from hookwell.filters import EVERYTHING, quote
from hookwell.filters.fields import FIELDS
from hookwell.model import Group
from hookwell.payload import jsontext
from hookwell.payload.paths import field_path, lookup
from hookwell.store.reader import Reader

MOST = 30
SAMPLED = 300
LARGEST_SAMPLED = 2**15
_EXAMPLES = {
    "status": ("2xx", "4xx", "5xx"),
    "attempts": (">1",),
    "since": ("1m", "10m", "1h", "1d"),
    "until": ("10m", "1h"),
}


def recent_data(reader: Reader, also: int | None) -> dict[str, set[str]]:
    """The `data` fields of the latest events and of one more, each with its values."""
    seqs = [also or 0, *reader.find(EVERYTHING, SAMPLED)]
    small = [first.id for first in reader.attempts_by_id(seqs) if first.size <= LARGEST_SAMPLED]
    seen = defaultdict(set)
    for event in reader.events(small, payloads=True):
        with suppress(LookupError):
            payload = jsontext.parse_exact(event.payload_text or "0")
            data = lookup(payload, field_path("data", event.data_path))
            for path, value in _leaves(data, "data"):
                seen[path].add(value)
    return dict(seen)


class Completions:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.data: dict[str, set[str]] = {}

    def suggest(self, typed: str) -> list[str]:
        """Whole filters, each `typed` with its last word completed."""
        field, begun = _last_word(typed)
        fields = (f"{name}:" for name in (*FIELDS, *sorted(self.data)))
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
            return sorted(self.data.get(field, ()))
        return [*_EXAMPLES.get(field, ()), *FIELDS[field].choices, *self._names(field)]

    def _names(self, field: str) -> list[str]:
        seen = {value for group in self.groups for value in _seen(group, field) if value}
        return [_spelled(value) for value in sorted(seen)]


def _last_word(typed: str) -> tuple[str, str]:
    """Its field, if it has one, and the part of it that is being typed."""
    field, colon, values = re.split(r"\s", typed)[-1].removeprefix("-").partition(":")
    if not colon:
        return "", field
    return field.lower() if field.lower() in FIELDS else field, values.rpartition(",")[2]


def _seen(group: Group, field: str) -> Iterable[str]:
    return {
        "event": [group.name],
        "sender": [group.sender],
        "namespace": [group.namespace],
        "type": [group.resource_type],
        "subscription": list(group.subscriptions),
    }.get(field, [])


def _spelled(value: str) -> str:
    return value if re.fullmatch(r'[^\s,"*]+', value) else quote(value)


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in list(value.items())[:50]:
            if re.fullmatch(r"[\w$@-]+", key):
                yield from _leaves(item, f"{path}.{key}")
    elif path != "data" and not isinstance(value, list):
        text = jsontext.as_text(value)
        yield path, _spelled(text) if len(text) < 80 and text.isprintable() else "*"
