"""The JSON forms of events and attempts, which the CLI, the control API and exports share."""

import msgspec

from hookwell.http_messages import Request, decode_headers
from hookwell.model import Attempt, Event, Forward, Json
from hookwell.payload import jsontext
from hookwell.render.units import iso_time

encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines


def payload_json(text: str | None) -> msgspec.Raw | None:
    return msgspec.Raw(jsontext.strict_line(text)) if text else None


def event_json(event: Event) -> Json:
    view = msgspec.structs.asdict(event)
    del view["accepted_by"], view["data_path"]
    view["received"] = iso_time(event.received)
    view["payload"] = payload_json(view.pop("payload_text"))
    return view


def attempt_json(attempt: Attempt) -> Json:
    view = msgspec.structs.asdict(attempt)
    del view["event"], view["imported"], view["proof"]
    view["received"], view["recovered"] = iso_time(attempt.received), attempt.recovered
    return view


def forward_json(forward: Forward) -> Json:
    view = msgspec.structs.asdict(forward)
    del view["id"], view["event"]
    view["sent"] = forward.sent and iso_time(forward.sent)
    view["request"] = forward.request and _request_json(forward.request)
    return view


def _request_json(request: Request) -> Json:
    return {
        "method": request.method,
        "target": request.target.decode(errors="replace"),
        "headers": decode_headers(request.headers),
        "body": request.body.decode(errors="replace"),
    }
