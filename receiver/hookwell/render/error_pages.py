"""Extracting the error from an app's answer: a traceback, JSON or an HTML debug page."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hookwell.payload import jsontext
from hookwell.render.text import clip, printable

_PYTHON_TRACEBACK = "Traceback (most recent call last)"
_HTML = re.compile(r"\s*<(?:!doctype|html|head|body|h\d|pre|title|p|div|br|b)\b", re.IGNORECASE)
# An unclosed element matches to the end of the text, which avoids quadratic time.
_INVISIBLE = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.DOTALL)
_BREAK = re.compile(r"<(?:br|/(?:p|div|h\d|li|tr|pre|title))\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_TITLE = re.compile(r"<title>([^<]*)", re.IGNORECASE)
# Werkzeug ends its page with the plain traceback in a comment, and Django has it in a text area.
_EMBEDDED = re.compile(
    rf"^{re.escape(_PYTHON_TRACEBACK)}:\n.*?(?=-->|</textarea>|\Z)", re.M | re.DOTALL
)
EXCEPTION = re.compile(
    r"^(?:Exception Value: |[\w.:]{0,99}(?:Error|Exception)\b.{0,99}:)[^\n]*", re.M
)
_MESSAGE_KEYS = ("exception", "error", "errors", "detail", "message", "msg", "title")


def as_json(body: str) -> Any:
    """The parsed body if it is a JSON object or array, otherwise None."""
    with suppress(ValueError):
        if body.lstrip().startswith(("{", "[")):
            return jsontext.parse_exact(body)
    return None


def as_text(body: str) -> str:
    """Reduce an HTML page to its traceback, or to its visible text if it has none."""
    if not _HTML.match(body):
        return body
    if embedded := _EMBEDDED.search(body):
        return html.unescape(embedded[0]).strip()
    text = html.unescape(_TAG.sub("", _BREAK.sub("\n", _INVISIBLE.sub("", body))))
    rows = (row.replace("\xa0", " ").rstrip() for row in text.splitlines())
    return "\n".join(row for row in rows if row)


def tracebacks(document: Any) -> Iterator[str]:
    """The multi-line strings in a JSON answer. They are hard to read with escaped newlines."""
    if isinstance(document, str) and document.strip().count("\n") > 1:
        yield document
    elif isinstance(document, (dict, list)):
        for item in document.values() if isinstance(document, dict) else document:
            yield from tracebacks(item)


def summary(body: str) -> str:
    """One line that says what went wrong."""
    document = as_json(body)
    text = as_text(body) if document is None else _message(document) or jsontext.dump(document)
    title = _TITLE.search(body) if _HTML.match(body) else None
    if title and title[1].endswith("Werkzeug Debugger"):
        text = html.unescape(title[1].rpartition("//")[0])
    elif _PYTHON_TRACEBACK in text:
        # The exception is the first unindented line after the last frame.
        rows = text.rpartition(_PYTHON_TRACEBACK)[2].splitlines()[1:]
        text = next((row for row in rows if row[:1].strip()), text)
    elif found := EXCEPTION.search(text):
        text = found[0]
    elif title:
        text = html.unescape(title[1])
    return printable(clip(" ".join(text[:1000].split()), 300))


def _message(value: Any) -> str:
    if isinstance(value, list):
        return _message(value[0]) if value else ""
    if isinstance(value, dict):
        return ": ".join(filter(None, (_message(value.get(key)) for key in _MESSAGE_KEYS)))
    return value if isinstance(value, str) else ""
