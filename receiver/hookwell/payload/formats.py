"""Bodies of every usual format as JSON text, and back again."""

import json
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, urlencode

from hookwell.errors import UsageError
from hookwell.http_messages import Request
from hookwell.payload import jsontext

Format = Literal["json", "form", "form-field", "multipart", "xml", "text"]
"""A `form-field` is a form that only wraps JSON, in one field."""

# Python also has codecs that are no character sets, and some of them are slow or unsafe.
_CHARSET = re.compile(
    r"""charset\s*=\s*["']?((?:utf-?(?:8|16|32)|iso|latin|windows|cp|us-|koi|shift|euc|gb|big5)"""
    r"[\w-]{0,20})",
    re.IGNORECASE | re.ASCII,
)
_FORM = "application/x-www-form-urlencoded"
_FORM_START = re.compile(r"[^\s=&<{]+=")


class Payload(NamedTuple):
    format: Format
    text: str
    document: Any
    is_body: bool = False
    """The text, in UTF-8, is the body to the byte."""


def decode(request: Request, json_field: str = "") -> Payload | None:
    """None for an empty or binary body. Raises jsontext.TooDeep."""
    body, content_type = request.body, request.header("Content-Type") or ""
    if content_type[:19].lower() == "multipart/form-data":
        return _unwrap("multipart", _parse_multipart(content_type, body), "")
    charset = _charset(content_type)
    try:
        text = body.decode(charset or "utf-8")
    except (UnicodeError, LookupError):
        # XML may name its own encoding.
        return _parse_xml(body) if body.startswith((b"<", b"\xff\xfe<", b"\xfe\xff\0<")) else None
    is_body, text = not charset and not text.startswith("\ufeff"), text.removeprefix("\ufeff")
    # JSON goes first whatever the type: `curl -d` calls everything a form.
    if payload := _parse_json("json", text, is_body):
        return payload
    declared_form = content_type.lower().startswith(_FORM) and _FORM_START.match(text)
    if declared_form or (json_field and text.startswith(f"{json_field}=")):
        fields = parse_qsl(text, keep_blank_values=True, encoding=charset or "utf-8")
        return _unwrap("form", _as_object(fields), json_field)
    if text.lstrip().startswith("<") and (payload := _parse_xml(text)):
        return payload
    return Payload("text", jsontext.dump(text), text) if text and "\0" not in text else None


def encode(request: Request, format: Format, text: str, json_field: str = "") -> bytes:
    """The body that carries this payload in the request's own format and charset."""
    charset = _charset(request.header("Content-Type") or "") or "utf-8"
    if format == "json":
        try:
            return text.encode(charset)
        except UnicodeError:
            return re.sub(r"[^\0-~]+", lambda run: json.dumps(run[0])[1:-1], text).encode(charset)
    document = jsontext.parse_exact(text)
    match format, document:
        case "form-field", _:
            fields = parse_qsl(request.body.decode(charset), keep_blank_values=True)
            pairs = [(name, text if name == json_field else value) for name, value in fields]
            return urlencode(pairs, encoding=charset, errors="replace").encode()
        case "form", dict():
            lists = ((k, v if isinstance(v, list) else [v]) for k, v in document.items())
            pairs = [(name, jsontext.as_text(value)) for name, values in lists for value in values]
            return urlencode(pairs, encoding=charset, errors="replace").encode()
        case "xml", dict() if len(document) == 1:
            import xmltodict

            with suppress(ValueError):
                xml: str = xmltodict.unparse(document, encoding=charset)
                return xml.encode(charset, "xmlcharrefreplace")
        case "text", str():
            return document.encode(charset, "replace")
    raise UsageError(f"That change cannot be written back as {format}. Replay it unchanged.")


def _charset(content_type: str) -> str | None:
    """The declared one, unless it is the usual UTF-8."""
    found = _CHARSET.search(content_type)
    return found[1] if found and found[1].lower() not in ("utf-8", "utf8") else None


def _parse_json(format: Format, text: str, is_body: bool = False) -> Payload | None:
    try:
        return Payload(format, text, jsontext.parse(text), is_body)
    except jsontext.TooDeep:
        raise
    except ValueError:
        return None


def _unwrap(format: Format, fields: dict[str, Any], json_field: str) -> Payload | None:
    wrapped = fields.get(json_field) if json_field else None
    if isinstance(wrapped, str) and (payload := _parse_json("form-field", wrapped)):
        return payload
    return Payload(format, json.dumps(fields, ensure_ascii=False), fields) if fields else None


def _as_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """A name that comes several times gets a list."""
    values: dict[str, list[Any]] = {}
    for name, value in fields:
        values.setdefault(name, []).append(value)
    return {name: many if len(many) > 1 else many[0] for name, many in values.items()}


def _parse_multipart(content_type: str, body: bytes) -> dict[str, Any]:
    """A file stands as its name, type and size: its bytes are in the body."""
    from email import message_from_bytes  # Slow to import, and seldom needed.

    def text(value: object) -> str:
        return str(value).encode(errors="surrogateescape").decode(errors="replace")

    try:
        parts = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    except RecursionError:
        raise jsontext.TooDeep from None
    fields: list[tuple[str, Any]] = []
    for part in parts.walk():
        name = part.get_param("name", header="Content-Disposition")
        if isinstance(name, str) and isinstance(content := part.get_payload(decode=True), bytes):
            file = {"filename": text(part.get_filename()), "type": text(part.get_content_type())}
            value = file | {"size": len(content)} if part.get_filename() else None
            fields.append((text(name), value or content.decode(errors="replace")))
    return _as_object(fields)


def _parse_xml(source: str | bytes) -> Payload | None:
    """Attributes get an `@` before their names. A document that declares entities is refused."""
    from xml.parsers.expat import ExpatError  # Slow to import, and seldom needed.

    import xmltodict

    try:
        document = xmltodict.parse(source.strip() if isinstance(source, str) else source)
        return _parse_json("xml", json.dumps(document, ensure_ascii=False))
    except (RecursionError, jsontext.TooDeep):
        raise jsontext.TooDeep from None
    except (ExpatError, ValueError, LookupError):
        return None
