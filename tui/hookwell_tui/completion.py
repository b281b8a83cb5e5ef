"""What the word that is being typed in a filter could become."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hookwell import jsontext
from hookwell.filters import quote
from hookwell.filters.fields import FIELDS
from hookwell.model import Group

MOST = 12
_EXAMPLES = {
    "status": ("2xx", "4xx", "5xx"),
    "attempts": (">1",),
    "since": ("1m", "10m", "1h", "1d"),
    "until": ("10m", "1h"),
}


class Completions:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.data: Any = None
        """The `data` of the selected event."""

    def suggest(self, typed: str) -> list[str]:
        """Whole filters, each `typed` with its last word completed."""
        word = re.split(r"\s", typed)[-1].removeprefix("-")
        field, colon, values = word.partition(":")
        begun = values.rpartition(",")[2] if colon else word
        options = (
            self._values(field.lower() if field.lower() in FIELDS else field)
            if colon
            else self._fields()
        )
        stem = typed.removesuffix(begun)
        fitting = (o for o in dict.fromkeys(options) if o.startswith(begun) and o != begun)
        return [stem + option for option in fitting][: MOST if colon else None]

    def _fields(self) -> list[str]:
        return [f"{name}:" for name in (*FIELDS, *dict(_leaves(self.data, "data")))]

    def _values(self, field: str) -> Iterable[str]:
        if field not in FIELDS:
            return [value for path, value in _leaves(self.data, "data") if path == field]
        seen = sorted({value for group in self.groups for value in _seen(group, field) if value})
        return [*_EXAMPLES.get(field, ()), *FIELDS[field].choices, *map(_spelled, seen)]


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
