"""The bytes that a signature covers, from a template such as `{timestamp}.{body}`."""

import re
from urllib.parse import parse_qsl

from hookwell.errors import UsageError
from hookwell.payload import jsontext
from hookwell.render.text import suggest
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.message import Field, Message, Place

CONTENT = ("body", "payload", "fields")
"""The parts that cover the request's whole content."""
_NAMES = (*CONTENT, "timestamp", "id", "method", "url", "path", "endpoint_id")
_PART = re.compile(r"\{([^{}]*)\}")


class SignedText:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._pieces = _PART.split(definition.signed)  # Literals and names alternate.
        self.parts = self._pieces[1::2]
        self.places = {part: Place(part) for part in self.parts if ":" in part}
        self._id = Field(as_list(definition.id))
        self.covers_body = bool(definition.body_hash or set(self.parts) & set(CONTENT))
        for part in self.parts:
            if part not in (*_NAMES, *self.places):
                raise UsageError(f"`signed` cannot hold {{{part}}}. {suggest(part, _NAMES)}")
            if part in ("timestamp", "id") and not getattr(definition, part):
                raise UsageError(f'`signed` holds {{{part}}}: add {part} = "header:NAME".')
        # Forgetting {body} would let any body verify, so require something else in its place.
        if not (self.covers_body or self.places):
            raise UsageError("`signed` must hold {body}, or else the places that are signed.")

    def build(self, message: Message, timestamp: str, url: str = "") -> bytes:
        if self._definition.signed == "{body}":
            return message.request.body
        return b"".join(
            self.part(piece, message, timestamp, url) if n % 2 else piece.encode()
            for n, piece in enumerate(self._pieces)
        )

    def part(self, name: str, message: Message, timestamp: str, url: str) -> bytes:
        match name:
            case "body" | "payload" | "fields":
                hashed = name == "fields" and self._definition.body_hash
                return content(name, message) if not hashed or is_form(message) else b""
            case "timestamp":
                value = timestamp
            case "url":
                value = url
            case "id":
                value = self._id.read(message)
            case "method":
                value = message.request.method
            case "path":
                return message.request.target
            case "endpoint_id":
                value = self._definition.endpoint_id or ""
            case _:
                value = self.places[name].read(message)
        return b"" if value is None else jsontext.as_text(value).encode(errors="replace")


def is_form(message: Message) -> bool:
    return bool(message.payload and message.payload.format == "form")


def content(name: str, message: Message) -> bytes:
    """`payload` is the JSON that a form wraps, and `fields` a form's sorted names and values."""
    payload, body = message.payload, message.request.body
    if name == "payload" and payload and payload.format == "form-field":
        return payload.text.encode(errors="replace")
    if name == "fields" and is_form(message):
        # As Latin-1, the bytes come through whatever their charset, and sort as UTF-8 does.
        fields = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
        return "".join(name + value for name, value in sorted(set(fields))).encode("latin-1")
    return body
