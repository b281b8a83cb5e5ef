"""From a request's bytes to a finding: inflate, recognise the sender, and let it judge."""

import gzip
import io
import zlib
from collections.abc import Mapping

from hookwell.errors import HookwellError
from hookwell.model import Request, Verification
from hookwell.payload import jsontext
from hookwell.render.units import format_size
from hookwell.senders import Sender
from hookwell.senders.base import Rejection, as_label, content_id, quoted
from hookwell.senders.keyring import EPOCH, Keyring

PROBE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
SEARCHED_BYTES = 65536
"""How much of a body that is not JSON can be searched."""


class Verifier:
    """Immutable: a new secret or setting makes a new one."""

    def __init__(self, senders: Mapping[str, Sender], keyring: Keyring, max_size: int) -> None:
        self.senders = senders
        self.keyring = keyring
        self.max_size = max_size
        # The user's own senders come last, and so win a header that a built-in one also claims.
        self._markers = {
            marker.lower().encode(): (rank, sender)
            for rank, sender in enumerate(senders.values())
            for marker in sender.markers
        }

    def recognise(self, request: Request) -> Sender:
        """Epoch sets no header that we know, so it takes whatever no other sender claims."""
        best = (-1, self.senders[EPOCH])
        for name, _ in request.headers:
            if (claim := self._markers.get(name.lower())) and claim[0] > best[0]:
                best = claim
        return best[1]

    def verify(self, request: Request, now: float) -> Verification:
        if not request.body and request.method in PROBE_METHODS:
            line = as_label(f"{request.method} {request.path}")
            return Verification("probe", line, "(probe)", line, probe=True)
        try:
            request = inflate(request, self.max_size)
        except Rejection as rejection:
            return self.refuse(request, rejection)
        finding = self.recognise(request).verify(request, self.keyring, now)
        if finding.payload is None:
            start = request.body[:SEARCHED_BYTES].decode(errors="replace")
            finding.searchable = jsontext.fold(start)
        else:
            finding.searchable = jsontext.searchable(finding.payload)
        return finding

    def refuse(self, request: Request, rejection: Rejection) -> Verification:
        """The finding for a request whose body could not be had."""
        sender = self.recognise(request).name
        id = content_id(rejection.reason.encode() + request.target + request.body)
        line = as_label(f"{request.method} {request.path}")
        return rejection.mark(
            Verification("unknown" if sender == EPOCH else sender, id, "(unreadable)", line)
        )

    def draft(self, request: Request) -> Request:
        """The draft of a genuine request, ready to be edited and signed afresh."""
        try:
            return self.recognise(request).unsign(inflate(request, self.max_size))
        except Rejection as rejection:  # The limit has been lowered since it came.
            raise HookwellError(rejection.explanation) from None


def inflate(request: Request, max_size: int) -> Request:
    """The request as it was before compression."""
    encoding = (request.header("Content-Encoding") or "identity").lower()
    if encoding == "identity":
        return request
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Rejection(
            "malformed", f"Its Content-Encoding is {quoted(encoding)}: send gzip, deflate or none."
        )
    try:
        if encoding == "deflate":
            body = zlib.decompressobj().decompress(request.body, max_size + 1)
        else:
            body = gzip.GzipFile(fileobj=io.BytesIO(request.body)).read(max_size + 1)
    except (OSError, EOFError, zlib.error):
        raise Rejection(
            "malformed",
            f"The body is not the {encoding} that its Content-Encoding announces: "
            "check the sender's compression.",
        ) from None
    if len(body) > max_size:
        raise too_large("inflates past", max_size)
    return request.with_body(body).with_headers({"Content-Encoding": None})


def too_large(verb: str, limit: int) -> Rejection:
    return Rejection(
        "too-large",
        f"The body {verb} the limit of {format_size(limit)}: "
        "raise `body` under [limits] in hookwell.toml.",
    )
