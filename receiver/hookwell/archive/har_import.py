"""Reading HAR, as browsers, mitmproxy and we write it."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from msgspec import Struct, field

from hookwell.archive.ndjson import ArchivedAttempt, ArchivedEvent
from hookwell.errors import UsageError
from hookwell.http_messages import HEADER_NAME, Reply, Request, end_to_end
from hookwell.model import Json

START = re.compile(r'\s*\{\s*"log"\s*:')
_CHARSET = re.compile(r"charset=\"?([\w-]+)", re.IGNORECASE)
_GZIP_OR_ZLIB = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_BODY_LOST = "The HAR file does not hold its exact body: capture it with mitmproxy or Hookwell."


class _Pair(Struct):
    name: str
    value: str | None = ""


class _Content(Struct, rename="camel"):
    text: str | None = None
    encoding: str | None = None
    mime_type: str | None = None
    params: list[_Pair] = []

    def as_bytes(self, length: object = None) -> bytes:
        """HAR holds text, and writers decode it in different ways. The length tells which."""
        if self.encoding == "base64":
            return base64.b64decode(self.text or "")
        text = self.text or urlencode([(pair.name, pair.value or "") for pair in self.params])
        declared = _CHARSET.findall(self.mime_type or "")
        forms = []
        for charset in (*declared, "utf-8", "latin-1"):
            with suppress(UnicodeError, LookupError):
                forms.append(text.encode(charset))
        return next((form for form in forms if str(len(form)) == str(length)), forms[0])


class _Request(Struct, rename="camel"):
    method: str
    url: str
    headers: list[_Pair] = []
    post_data: _Content | None = None
    http_version: str = ""
    body_size: float | None = 0


class _Response(Struct):
    status: int = 0
    headers: list[_Pair] = []
    content: _Content | None = None


class _Entry(Struct, rename="camel"):
    started_date_time: datetime
    request: _Request
    response: _Response | None = None
    time: float | None = 0
    ours: Json = field(default_factory=dict, name="_hookwell")


class _Log(Struct):
    entries: list[msgspec.Raw]


class _File(Struct):
    log: _Log


def read(text: str, source: object) -> Iterator[ArchivedEvent]:
    try:
        entries = msgspec.json.decode(text, type=_File).log.entries
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{source} is not a whole HAR file: {error}. Save it again.") from None

    def attempts() -> Iterator[tuple[object, ArchivedAttempt]]:
        for number, raw in enumerate(entries):
            try:
                entry = msgspec.json.decode(raw, type=_Entry, strict=False)
                yield entry.ours.get("event", number), _attempt(entry, number)
            except (msgspec.DecodeError, RecursionError, ValueError, OverflowError) as error:
                raise UsageError(
                    f"{source}, entry {number + 1}: {error}. Fix or remove it."
                ) from None

    for _, same_event in groupby(attempts(), lambda pair: pair[0]):
        yield ArchivedEvent(2, [attempt for _, attempt in same_event])


def _attempt(entry: _Entry, number: int) -> ArchivedAttempt:
    request, response, started = _request(entry.request), entry.response, entry.started_date_time
    microseconds = round(started.replace(tzinfo=started.tzinfo or UTC).timestamp() * 1e6)
    status = response.status if response and response.status >= 100 else None
    lost = _body_is_lost(entry.request, request.body)
    fields = {
        # Entries that began in one millisecond stay apart, and in order.
        "id": microseconds + (0 if microseconds % 1000 else number % 1000),
        "status": status,
        "outcome": "answered" if status else "close",
        "duration": max(entry.time or 0, 0) / 1000,
        "refused": False,
        "whole": not lost,
        "reason": "incomplete" if lost else None,
        "explanation": _BODY_LOST if lost else None,
    }
    raw = {"head": request.head, "body": request.body}
    raw_reply = {"reply": _reply(response) if response and status else None}
    return msgspec.convert(fields | entry.ours | raw | raw_reply, ArchivedAttempt)


def _body_is_lost(written: _Request, body: bytes) -> bool:
    """Some writers leave a large or binary body out, or put U+FFFD for bytes that are not UTF-8."""
    size = written.body_size or 0
    encoded = any(pair.name.lower() == "content-encoding" for pair in written.headers)
    inflated = encoded and not body.startswith(b"\x1f")  # The size is then the compressed one.
    replaced = "\ufffd".encode() in body and len(body) != size and not inflated
    return size > 0 and (not body or replaced)


def _request(written: _Request) -> Request:
    url, headers = urlsplit(written.url), _headers(written.headers)
    if not re.fullmatch(HEADER_NAME, written.method):
        raise ValueError("`method` is not an HTTP method")
    target = quote((url.path or "/") + "?" * bool(url.query) + url.query, bytes(range(0x21, 0x7F)))
    version = "1.0" if written.http_version.endswith("1.0") else "1.1"
    request = Request(written.method.upper(), target.encode(), headers, b"", version)
    content = written.post_data or _Content()
    declared = None if request.header("Content-Encoding") else request.header("Content-Length")
    length = declared or int(written.body_size or 0)
    request = request.with_body(content.as_bytes(length))
    # HTTP/2 has no Host header, and writers inflate a body but keep its headers.
    changes = {
        "Host": request.header("Host") or url.netloc.rpartition("@")[2],
        "Content-Type": request.header("Content-Type")
        or (request.body and content.mime_type)
        or None,
    }
    if content.encoding != "base64" and not request.body.startswith(_GZIP_OR_ZLIB):
        changes["Content-Encoding"] = None
    return request.with_headers({name: v and " ".join(v.split()) for name, v in changes.items()})


def _reply(response: _Response) -> Reply:
    headers = end_to_end(_headers(response.headers))
    kept = ((n.decode(), v.decode()) for n, v in headers if n.lower() != b"content-encoding")
    return Reply(tuple(kept), (response.content or _Content()).as_bytes())


def _headers(pairs: list[_Pair]) -> tuple[tuple[bytes, bytes], ...]:
    """Drop HTTP/2's pseudo-headers, and split the repeated ones that some writers join."""
    return tuple(
        (pair.name.encode(), line.encode())
        for pair in pairs
        if re.fullmatch(HEADER_NAME, pair.name)
        for line in re.split("[\r\n]+", pair.value or "")
    )
