"""One event with its whole history, as JSON."""

from hookwell.model import Event, Json, decode_headers
from hookwell.render.views import attempt_json, event_json, forward_json
from hookwell.store.reader import Reader


def detail_json(reader: Reader, event: Event) -> Json:
    """An event with all that happened to it."""
    history = []
    for attempt in reader.attempts(event.seq):
        request, _ = reader.exchange(attempt.id)
        line = {"method": request.method, "path": request.path, "query": request.query}
        history.append(attempt_json(attempt) | line | {"headers": decode_headers(request.headers)})
    forwards = [forward_json(forward) for forward in reader.forwards([event.seq])]
    return event_json(event) | {"history": history, "forwards": forwards}
