"""Working out which senders a request may be from."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from hookwell.model import Request
from hookwell.payload import formats, jsontext
from hookwell.senders import UNKNOWN
from hookwell.senders.catalog import built_in
from hookwell.senders.message import Message
from hookwell.senders.schemes.base import Scheme
from hookwell.senders.sender import Sender


class Detector:
    """A path wins over headers, and headers over the body."""

    def __init__(self, senders: Mapping[str, Sender]) -> None:
        self._unknown = senders[UNKNOWN]
        self._by_path: defaultdict[str, list[Sender]] = defaultdict(list)
        self._by_header: defaultdict[bytes, list[Sender]] = defaultdict(list)
        self._by_shape: list[Sender] = []
        self._by_field: list[Sender] = []
        # The user's own senders go first, and so win where nothing else tells two apart.
        self._order = sorted(senders.values(), key=lambda sender: sender.name in built_in())
        for sender in self._order:
            if path := sender.definition.path:
                self._by_path[path.rstrip("/")].append(sender)
                continue
            for header in {m.name.lower() for m in sender.markers if m.kind == "header"}:
                self._by_header[header.encode()].append(sender)
            if type(sender.scheme).recognises is not Scheme.recognises:
                self._by_shape.append(sender)
            if any(marker.kind != "header" for marker in sender.markers):
                self._by_field.append(sender)

    def candidates(self, request: Request) -> list[Sender]:
        """At least one, the likeliest first."""
        found = self._by_path.get(request.path.rstrip("/")) if self._by_path else None
        if not found:
            by_header = self._by_header
            found = [s for name, _ in request.headers for s in by_header.get(name.lower(), ())]
        if found:
            return self._ranked(found, request)
        found = [sender for sender in self._by_shape if sender.scheme.recognises(request)]
        return found or self._by_content(request) or [self._unknown]

    def _ranked(self, senders: list[Sender], request: Request) -> list[Sender]:
        """By how many of each one's headers the request has."""

        def rank(sender: Sender) -> tuple[int, int]:
            names = [marker.name for marker in sender.markers if marker.kind == "header"]
            names += *sender.extraction.id.headers, *sender.extraction.name.headers
            present = {name.lower() for name in names if request.header(name) is not None}
            return -len(present), self._order.index(sender)

        distinct = list(dict.fromkeys(senders))
        return sorted(distinct, key=rank) if len(distinct) > 1 else distinct

    def _by_content(self, request: Request) -> list[Sender]:
        message = Message(request)
        # Decoding twice would be slow for a large body, and none that is recognised so is large.
        if len(request.body) <= 2**20:
            with suppress(jsontext.TooDeep):
                message.payload = formats.decode(request)
        return [s for s in self._by_field if any(m.read(message) is not None for m in s.markers)]
