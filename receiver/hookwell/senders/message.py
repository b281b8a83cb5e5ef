"""A request with its decoded payload, and the places in it where a sender keeps things."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Self
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from hookwell.errors import UsageError
from hookwell.model import HEADER_NAME, Request
from hookwell.payload import formats, jsontext, paths
from hookwell.payload.formats import Payload

_PLACE = re.compile(rf"header:{HEADER_NAME}|(?:body|query):.+", re.ASCII)
_PLACEHOLDER = re.compile(r"\{((?:header|body|query):[^{}|]+)(?:\|([^{}]*))?\}")


class Message(Struct, gc=False):
    """While it is being changed or signed, its body is the payload alone, with no token around."""

    request: Request
    payload: Payload | None = None
    json_field: str = ""
    url: str | None = None
    """What it is signed for, by a scheme that signs the URL."""

    def to(self, url: str | None) -> Self:
        """A copy to be signed for this URL, query included."""
        return replace(self, url=url) if url else self

    @property
    def document(self) -> Any:
        return self.payload and self.payload.document

    def with_headers(self, changes: dict[str, str | None]) -> Self:
        return replace(self, request=self.request.with_headers(changes))

    def with_payload(self, text: str) -> Self:
        """A copy whose body carries this JSON text, in the format that it has now."""
        format = self.payload.format if self.payload else "json"
        jsontext.parse_input(text, "The payload")
        body = formats.encode(self.request, format, text, self.json_field)
        payload = Payload(format, text, jsontext.parse(text))
        return replace(self, request=self.request.with_body(body), payload=payload)

    def with_value(self, path: Sequence[str], value: Any) -> Self:
        if self.payload is None:
            raise UsageError("This request has no payload to change. Replay it as it is.")
        return self.with_payload(paths.put(self.payload.text, path, value))


class Place:
    """`header:NAME`, `query:NAME` or `body:dotted.path`."""

    def __init__(self, text: str) -> None:
        kind, _, name = (part.strip() for part in text.partition(":"))
        self.kind, self.name, self.path = kind.lower(), name, name.split(".")
        if not _PLACE.fullmatch(f"{self.kind}:{name}"):
            raise UsageError(f'{text!r} is not a place. Write "header:NAME" or "body:dotted.path".')

    def read(self, message: Message) -> Any:
        """The value there, or None."""
        if self.kind == "body":
            try:
                return paths.lookup(message.payload and message.payload.document, self.path)
            except LookupError:
                return None
        if self.kind == "header":
            return message.request.header(self.name)
        return dict(parse_qsl(message.request.query)).get(self.name)

    def write(self, message: Message, value: str) -> Message:
        if self.kind == "header":
            return message.with_headers({self.name: value})
        if self.kind == "query":
            raise UsageError(f"Cannot set query:{self.name}. Put it in the URL.")
        was_number = type(self.read(message)) in (int, float) and value.isdecimal()
        return message.with_value(self.path, jsontext.Number(value) if was_number else value)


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
        """Set the headers that the value has parts for. The payload says the rest already."""
        literals = _PLACEHOLDER.split(self._text)[::3]
        if found := re.fullmatch("(.+?)".join(map(re.escape, literals)), value):
            for place, part in zip(self.places, found.groups(), strict=True):
                message = place.write(message, part) if place.kind == "header" else message
            return message
        return self.places[0].write(message, value)


class Field:
    """Where one fact may be. The first place or template that has text or an integer counts."""

    def __init__(self, alternatives: Iterable[str], *, all_headers: bool = False) -> None:
        self._alternatives = [
            Template(text) if _PLACEHOLDER.search(text) else Place(text) for text in alternatives
        ]
        self._all_headers = all_headers
        self._places = [one for one in self._alternatives if isinstance(one, Place)]
        self.headers = [place.name for place in self._places if place.kind == "header"]

    def __bool__(self) -> bool:
        return bool(self._alternatives)

    def read(self, message: Message) -> Any:
        for alternative in self._alternatives:
            if type(value := alternative.read(message)) in (str, int) and value != "":
                return value
        return None

    def write(self, message: Message, value: str) -> Message:
        """Into the headers that hold a value already, or else into the first alternative."""
        if not self._alternatives:
            return message
        if isinstance(first := self._alternatives[0], Template):
            return first.write(message, value)
        used = [name for name in self.headers if message.request.header(name)]
        if headers := used or (self.headers if self._all_headers else []):
            return message.with_headers(dict.fromkeys(headers, value))
        return first.write(message, value)
