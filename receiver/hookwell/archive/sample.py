"""An event's payload as a file that `hookwell send` takes."""

from collections.abc import Iterable, Iterator

from hookwell.archive.source import Record
from hookwell.errors import HookwellError
from hookwell.payload import jsontext
from hookwell.senders.catalog import envelopes


def write(records: Iterable[Record]) -> Iterator[bytes]:
    for event, _, _ in records:
        if event.payload_text is None:
            raise HookwellError("That event has no payload. Export it as ndjson or curl.")
        payload, envelope = jsontext.parse_exact(event.payload_text), event.data_path.split(".")[0]
        enveloped = envelope in envelopes() and isinstance(payload, dict)
        if enveloped and isinstance(payload.get(envelope), dict):
            payload = payload[envelope]
        yield jsontext.dump(payload, "\n").encode() + b"\n"
