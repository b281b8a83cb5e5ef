"""An event's payload as a file that `hookwell send` takes."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from hookwell.archive.source import Record
from hookwell.errors import HookwellError
from hookwell.http_messages import Request, decode_headers
from hookwell.model import Event
from hookwell.payload import formats, jsontext
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.catalog import envelopes
from hookwell.senders.outgoing import BodyFormat
from hookwell.senders.scenarios import LABEL, Label


def write(records: Iterable[Record]) -> Iterator[bytes]:
    for event, exchanges, _ in records:
        if event.payload_text is None:
            raise HookwellError("That event has no payload. Export it as ndjson or curl.")
        payload, envelope = jsontext.parse_exact(event.payload_text), event.data_path.split(".")[0]
        enveloped = envelope in envelopes() and isinstance(payload, dict)
        if enveloped and isinstance(payload.get(envelope), dict):
            payload = payload[envelope]
        if event.sender != DEFAULT_SENDER:
            attempt, request, _ = next(
                one for one in exchanges if one.attempt.id == event.default_attempt
            )
            payload = _labelled(payload, _label(event, attempt.name, request))
        yield jsontext.pretty(jsontext.dump_exact(payload)).encode() + b"\n"


def _label(event: Event, name: str, request: Request) -> Label:
    """Only what came in headers. The rest is in the payload, where the user may edit it."""
    values = tuple(value for _, value in decode_headers(request.headers))
    named = any(name == value or name.startswith(f"{value}.") for value in values)
    id = event.id if event.id in values else None
    return Label(event.sender, name if named else None, id, _format(request, event))


def _labelled(payload: Any, label: Label) -> dict[str, Any]:
    fields = msgspec.to_builtins(label)
    if isinstance(payload, dict) and LABEL not in payload:
        return {LABEL: fields} | payload
    return {"sender": label.sender, "events": [fields | {"payload": payload}]}


def _format(request: Request, event: Event) -> BodyFormat | None:
    body = formats.decode(request)
    if body is None or body.format in ("json", "multipart"):
        return None
    if body.text == event.payload_text:
        return body.format
    return "form-field" if body.format == "form" else None
