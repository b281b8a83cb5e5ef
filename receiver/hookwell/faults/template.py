"""Answers filled in from the request: `{"challenge": "{{data.challenge}}"}`."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from urllib.parse import parse_qsl

from hookwell.errors import UsageError
from hookwell.http_messages import HEADER_NAME, Reply, Request
from hookwell.model import Verification
from hookwell.payload import jsontext
from hookwell.payload.paths import field_path, lookup
from hookwell.render.text import printable, suggest
from hookwell.senders.catalog import envelopes

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")
_PLAIN = ("id", "event", "sender", "subscription", "method", "path")
_NESTED = ("data", "payload", "query", "header")
_FRAMING = ("content-length", "transfer-encoding")


class Template:
    def __init__(self, headers: Mapping[str, str], body: str | None) -> None:
        self._headers, self._body = dict(headers), body
        for name in headers:
            if not re.fullmatch(HEADER_NAME, name) or name.lower() in _FRAMING:
                raise UsageError(f"A rule cannot set a header named {name!r}.")
        for text in (*headers.values(), body or ""):
            for field in _PLACEHOLDER.findall(text):
                root = field.partition(".")[0]
                if field not in _PLAIN and root not in (*_NESTED, *envelopes()):
                    hint = suggest(root, _PLAIN + _NESTED)
                    raise UsageError(f"Unknown placeholder {{{{{field}}}}}. {hint}")
        declared = [value for name, value in headers.items() if name.lower() == "content-type"]
        if not declared and re.match(r'\s*(\{\s*["}]|\[)', body or ""):
            declared = [self._headers.setdefault("Content-Type", "application/json")]
        self._is_json = bool(declared) and "json" in declared[0].lower()

    def fill(self, request: Request, verification: Verification, default_body: bytes) -> Reply:
        value = _values(request, verification)

        def fill(text: str, escape: Callable[[object], str]) -> str:
            return _PLACEHOLDER.sub(lambda found: escape(value(found[1])), text)

        headers = tuple(
            (name, printable(fill(text, jsontext.as_text))) for name, text in self._headers.items()
        )
        if self._body is None:
            return Reply(headers, default_body)
        body = fill(self._body, _in_json if self._is_json else jsontext.as_text)
        return Reply(headers, body.encode(errors="replace"))


def _in_json(value: object) -> str:
    """A string is escaped to stand between the template's quotes; the rest is JSON already."""
    text = jsontext.dump(value)
    return text[1:-1] if type(value) is str else text


def _values(request: Request, verification: Verification) -> Callable[[str], object]:
    facts = verification.id, verification.name, verification.sender, verification.subscription
    plain = dict(zip(_PLAIN, (*facts, request.method, request.path), strict=True))
    payload = cache(lambda: jsontext.parse_exact(verification.payload or "null"))

    def value(field: str) -> object:
        root, _, name = field.partition(".")
        if field in plain:
            return plain[field]
        if root == "header":
            return request.header(name) or ""
        if root == "query":
            return dict(parse_qsl(request.query)).get(name, "")
        try:
            return lookup(payload(), field_path(field, verification.data_path))
        except LookupError:
            return ""

    return value
