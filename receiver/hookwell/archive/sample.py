"""An event's payload as a file that `hookwell send` takes."""

from collections.abc import Iterable, Iterator

from hookwell.archive.source import Record
from hookwell.errors import HookwellError
from hookwell.payload import jsontext
from hookwell.senders.keyring import EPOCH


def write(records: Iterable[Record]) -> Iterator[bytes]:
    for event, _, _ in records:
        if event.payload_text is None:
            raise HookwellError("That event has no JSON payload. Export it as ndjson or curl.")
        payload = jsontext.parse_exact(event.payload_text)
        if event.sender == EPOCH and isinstance(payload.get("notification"), dict):
            payload = payload["notification"]
        yield jsontext.dump(payload, "\n").encode() + b"\n"
