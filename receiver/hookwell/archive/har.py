"""HAR 1.2, for browsers' tools and mitmproxy: an entry for each attempt."""

import base64
from collections.abc import Iterable, Iterator
from http.client import responses
from urllib.parse import parse_qsl

from hookwell.archive.source import Exchange, Record, original_url
from hookwell.http_messages import Reply, decode_headers
from hookwell.model import Event, Json
from hookwell.render.units import iso_time
from hookwell.render.views import encode

_KEPT = ("id", "event", "outcome", "step", "reason", "explanation", "refused", "whole")
"""What an import needs, and HAR has no field for."""


def write(records: Iterable[Record]) -> Iterator[bytes]:
    from importlib.metadata import version  # It is slow to import, and the TUI imports this.

    creator = encode({"name": "Hookwell", "version": version("hookwell")})
    yield b'{"log":{"version":"1.2","creator":%b,"entries":[' % creator
    separator = b"\n"
    for record in records:
        for exchange in record.exchanges:
            yield separator + encode(_entry(record.event, exchange))
            separator = b",\n"
    yield b"\n]}}\n"


def _entry(event: Event, exchange: Exchange) -> Json:
    attempt, request, reply = exchange
    reply = _as_sent(attempt.status, request.method, reply)
    reply_type = next((v for name, v in reply.headers if name.lower() == "content-type"), None)
    milliseconds = round(attempt.duration * 1000, 3)
    return {
        "startedDateTime": iso_time(attempt.received),
        "time": milliseconds,
        "comment": f"{attempt.name} {event.id}: {attempt.reason or attempt.outcome}",
        "request": {
            "method": request.method,
            "url": original_url(request),
            "queryString": _pairs(parse_qsl(request.query, keep_blank_values=True)),
            "postData": _content(request.body, request.header("Content-Type") or ""),
            **_message(request.version, decode_headers(request.headers), request.body),
        },
        "response": {
            "status": attempt.status or 0,
            "statusText": responses.get(attempt.status or 0, ""),
            "content": {
                "size": len(reply.body),
                **_content(reply.body, reply_type or "text/plain"),
            },
            "redirectURL": "",
            **_message("1.1", reply.headers, reply.body),
        },
        "cache": {},
        "_hookwell": {name: getattr(attempt, name) for name in _KEPT},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
    }


def _as_sent(status: int | None, method: str, reply: Reply | None) -> Reply:
    if status is None:
        return Reply()
    reply = reply.guarded() if reply else Reply.usual(status)
    if status in (204, 304):
        return Reply(reply.headers)
    headers = (*reply.headers, ("Content-Length", str(len(reply.body))))
    return Reply(headers, b"" if method == "HEAD" else reply.body)


def _message(version: str, headers: Iterable[tuple[str, str]], body: bytes) -> Json:
    sizes = {"headersSize": -1, "bodySize": len(body)}
    return {"httpVersion": f"HTTP/{version}", "headers": _pairs(headers), "cookies": [], **sizes}


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in pairs]


def _content(body: bytes, media_type: str) -> Json:
    try:
        return {"mimeType": media_type, "text": body.decode()}
    except UnicodeDecodeError:
        return {
            "mimeType": media_type,
            "text": base64.b64encode(body).decode(),
            "encoding": "base64",
        }
