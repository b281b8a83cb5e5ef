"""A request with its decoded payload, and the places in it where a sender keeps things."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import getitem
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

from msgspec import Struct
from msgspec.structs import replace

from hookwell.errors import UsageError
from hookwell.http_messages import HEADER_NAME, Request
from hookwell.payload import formats, jsontext, paths
from hookwell.payload.formats import Payload

_PLACE = re.compile(rf"header:{HEADER_NAME}|(?:body|query|other):.+", re.ASCII)
_PLACEHOLDER = re.compile(r"\{((?:header|body|query):[^{}|]+)(?:\|([^{}]*))?\}")
_TEXT = frozenset({str, int})


class Message(Struct, gc=False):
    """In a draft, the body is the bare payload, even if signing will wrap it in a JWT."""

    request: Request
    payload: Payload | None = None
    json_field: str = ""
    url: str | None = None
    """The URL to sign, for schemes that sign one."""

    def to(self, url: str | None) -> Self:
        """A copy to be signed for this URL, query included."""
        return replace(self, url=url) if url else self

    @property
    def document(self) -> Any:
        return self.payload and self.payload.document

    def with_headers(self, changes: dict[str, str | None]) -> Self:
        return replace(self, request=self.request.with_headers(changes))

    def with_parameter(self, name: str, value: str) -> Self:
        """A copy with this query parameter set, or removed if the value is empty."""

        def changed(url: str) -> str:
            base, _, query = url.partition("?")
            parts = [part for part in query.split("&") if part and part.split("=")[0] != name]
            parts += [urlencode({name: value})] if value else []
            return f"{base}?{'&'.join(parts)}" if parts else base

        target = changed(self.request.target.decode("latin-1")).encode("latin-1")
        request = replace(self.request, target=target)
        return replace(self, request=request, url=self.url and changed(self.url))

    def with_payload(self, text: str) -> Self:
        """A copy whose body carries this JSON text, in the format that it has now."""
        format = self.payload.format if self.payload else "json"
        document = jsontext.parse_input(text, "The payload", exact=False)
        body = formats.encode(self.request, format, text, self.json_field)
        payload = Payload(format, text, document)
        return replace(self, request=self.request.with_body(body), payload=payload)

    def with_value(self, path: Sequence[str], value: Any) -> Self:
        if self.payload is None:
            raise UsageError("This request has no payload to change. Replay it as it is.")
        if type(self.document) is list and self.document and not path[0].isdecimal():
            path = ["0", *path]  # The first event of a batch.
        return self.with_payload(paths.put(self.payload.text, path, value))


class Place:
    """`header:NAME`, `query:NAME`, `body:dotted.path` or `other:FIELD`.

    A `*` in a path stands for each item of a list. `other:` is the name of the field beside FIELD.
    """

    def __init__(self, text: str) -> None:
        kind, _, name = (part.strip() for part in text.partition(":"))
        self.kind, self.name, self.path = kind.lower(), name, name.split(".")
        self._has_wildcard = "*" in self.path
        names_only = not self._has_wildcard and not any(map(str.isdecimal, self.path))
        self._is_plain_path = self.kind == "body" and names_only
        if not _PLACE.fullmatch(f"{self.kind}:{name}"):
            raise UsageError(f'{text!r} is not a place. Write "header:NAME" or "body:dotted.path".')

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    def read(self, message: Message) -> Any:
        """The value there, or None. With a `*`, the distinct values joined by commas."""
        if self._is_plain_path and message.payload:  # A fast path for the usual case.
            try:
                return reduce(getitem, self.path, message.payload.document)
            except (KeyError, TypeError):
                return None
        if self.kind == "body" and not self._has_wildcard:
            try:
                return paths.lookup(message.payload and message.payload.document, self.path)
            except LookupError:
                return None
        if self.kind == "header":
            return message.request.header(self.name)
        if self.kind == "query":
            return dict(parse_qsl(message.request.query)).get(self.name)
        document = message.document
        if self.kind == "other":
            names = document if type(document) is dict and self.name in document else ()
            return next((name for name in names if name != self.name), None)
        values = paths.lookup_all(document, [key for key in self.path if key != "*"])
        return ", ".join(dict.fromkeys(str(v) for v in values if type(v) in (str, int))) or None

    def write(self, message: Message, value: str) -> Message:
        """A copy with the value set. With a `*`, it is set in the first item only."""
        if self.kind == "header":
            return message.with_headers({self.name: value})
        if self.kind == "query":
            return message.with_parameter(self.name, value)
        if self.kind == "other":
            return self._rename(message, value)
        if self._has_wildcard:
            first = Place(str(self).replace("*", "0"))
            # If the list is empty, the "0" would be taken for a field's name.
            item = Place(f"body:{'.'.join(first.path[: self.path.index('*') + 1])}")
            return message if item.read(message) is None else first.write(message, value)
        was_number = type(self.read(message)) in (int, float) and value.isdecimal()
        return message.with_value(self.path, jsontext.Number(value) if was_number else value)

    def _rename(self, message: Message, name: str) -> Message:
        if message.payload is None or (old := self.read(message)) is None:
            return message.with_value([name], {})
        fields = jsontext.parse_exact(message.payload.text).items()
        return message.with_payload(jsontext.dump({name if k == old else k: v for k, v in fields}))


class Condition:
    """`PLACE` is there, `!PLACE` is not, or `PLACE=TEXT` holds. TEXT may end in `*`."""

    def __init__(self, text: str) -> None:
        place, equals, wanted = text.removeprefix("!").partition("=")
        self.place, self._negated = Place(place), text.startswith("!")
        self._wanted = wanted.strip() if equals else None

    def holds(self, message: Message) -> bool:
        value, wanted = self.place.read(message), self._wanted
        if value is None or wanted is None:
            return (value is None) == self._negated
        text = jsontext.as_text(value)
        matches = text.startswith(wanted[:-1]) if wanted.endswith("*") else text == wanted
        return matches != self._negated


class Template:
    """Text with places in braces: `{header:X-Event}.{body:action}`. `{body:x|-}` has a default."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.places = [Place(place) for place, _ in _PLACEHOLDER.findall(text)]

    def read(self, message: Message) -> str | None:
        """The text filled in, or None if a place with no default is empty."""
        places, complete = iter(self.places), True

        def fill(found: re.Match[str]) -> str:
            nonlocal complete
            value = next(places).read(message)
            if type(value) in (str, int) and value != "":
                return str(value)
            complete = complete and found[2] is not None
            return found[2] or ""

        text = _PLACEHOLDER.sub(fill, self._text)
        return text if complete else None

    def write(self, message: Message, value: str) -> Message:
        """Set each place's part. Where a header names the event, the payload stays as it is."""
        literals = _PLACEHOLDER.split(self._text)[::3]
        in_header = any(place.kind == "header" for place in self.places)
        if found := re.fullmatch("(.+?)".join(map(re.escape, literals)), value):
            for place, part in zip(self.places, found.groups(), strict=True):
                if place.kind == "header" or not in_header:
                    message = place.write(message, part)
            return message
        return self.places[0].write(message, value)


class Field:
    """Alternative places or templates for one value. The first with text or an integer wins."""

    def __init__(self, alternatives: Iterable[str], *, all_headers: bool = False) -> None:
        self._alternatives = [
            Template(text) if _PLACEHOLDER.search(text) else Place(text) for text in alternatives
        ]
        self._all_headers = all_headers
        self.places = [one for one in self._alternatives if isinstance(one, Place)]
        self.headers = [place.name for place in self.places if place.kind == "header"]

    def __bool__(self) -> bool:
        return bool(self._alternatives)

    def read(self, message: Message) -> Any:
        for alternative in self._alternatives:
            if type(value := alternative.read(message)) in _TEXT and value != "":
                return value
        return None

    def write(self, message: Message, value: str) -> Message:
        """Write to the headers that have a value already, or else to the first alternative."""
        if not self._alternatives:
            return message
        if isinstance(first := self._alternatives[0], Template):
            return first.write(message, value)
        used = [name for name in self.headers if message.request.header(name)]
        if headers := used or (self.headers if self._all_headers else []):
            return message.with_headers(dict.fromkeys(headers, value))
        return first.write(message, value)

    def overwrite(self, message: Message, value: str) -> Message:
        """Like `write`, but replaces a value in the payload or the query if there is one."""
        for one in self._alternatives:
            if type(one.read(message)) in (str, int):
                in_header = isinstance(one, Place) and one.kind == "header"
                return (self if in_header else one).write(message, value)
        return self.write(message, value)
