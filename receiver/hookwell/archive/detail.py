"""One event with its whole history, as JSON."""

from msgspec.structs import replace

from hookwell.archive.source import records
from hookwell.errors import EventDeleted
from hookwell.http_messages import decode_headers
from hookwell.model import Event, Json
from hookwell.render.views import attempt_json, event_json, forward_json, payload_json
from hookwell.store.reader import Reader


def detail_json(
    reader: Reader, event: Event, number: int | None = None, *, reveal: bool = False
) -> Json:
    """`number` is the attempt whose payload stands for the event's."""
    if number:
        event = replace(event, payload_text=reader.payload(reader.attempt(event, number).id))
    for _, exchanges, forwards in records(reader, [[event]], reveal=reveal):
        history, versions = [], set()
        for attempt, request, _ in exchanges:
            entry = attempt_json(attempt)
            entry |= {"query": request.query, "headers": decode_headers(request.headers)}
            if event.changed and attempt.version not in versions:
                entry["payload"] = payload_json(reader.payload(attempt.id))
            versions.add(attempt.version)
            history.append(entry)
        return event_json(event) | {"history": history, "forwards": [*map(forward_json, forwards)]}
    raise EventDeleted
