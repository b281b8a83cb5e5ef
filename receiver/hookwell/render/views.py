"""The JSON forms of events and attempts, which the CLI, the control API and exports share."""

import msgspec

from hookwell.model import Attempt, Event, Forward, Json
from hookwell.payload import jsontext
from hookwell.render.units import iso_time

encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines


def event_json(event: Event) -> Json:
    view = msgspec.structs.asdict(event)
    del view["accepted_by"]
    text = view.pop("payload_text")
    view["received"] = iso_time(event.received)
    view["payload"] = text and msgspec.Raw(jsontext.strict_line(text))
    return view


def attempt_json(attempt: Attempt) -> Json:
    view = msgspec.structs.asdict(attempt)
    del view["event"], view["imported"]
    view["received"] = iso_time(attempt.received)
    return view


def forward_json(forward: Forward) -> Json:
    view = msgspec.structs.asdict(forward)
    del view["id"], view["event"]
    view["sent"] = forward.sent and iso_time(forward.sent)
    return view
