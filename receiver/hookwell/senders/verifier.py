"""From a request's bytes to its verification: inflate, find the sender, and run its scheme."""

import gzip
import io
import math
import time
import zlib
from contextlib import suppress

from hookwell.errors import HookwellError
from hookwell.http_messages import Request
from hookwell.model import WRONG_SECRET, Verification
from hookwell.senders.catalog import Catalog
from hookwell.senders.detection import Detector
from hookwell.senders.keyring import GENERATED, Keyring
from hookwell.senders.labels import as_label, content_id, quoted
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection, too_large
from hookwell.senders.sender import Sender

PROBE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
EXPIRY_MARGIN = 15
"""A signature with less time than this left is renewed, as the app may allow no leeway."""


class Verifier:
    """Immutable: a new secret or setting makes a new one."""

    def __init__(self, senders: Catalog, keyring: Keyring, max_size: int) -> None:
        self.senders = senders
        self.keyring = keyring
        self.max_size = max_size
        self.detector = Detector(senders)

    def verify(self, request: Request, now: float, max_size: int | None = None) -> Verification:
        if not request.body and (probe := self._probe(request)):
            return probe
        try:
            inflated = inflate(request, max_size or self.max_size)
        except Rejection as rejection:
            return self.refuse(request, rejection, whole=True)
        candidates = self.detector.candidates(inflated)
        verification = self.senders[candidates[0]].verify(inflated, self.keyring, now)
        # Where several senders share a header, the secret that matches tells them apart.
        for name in candidates:
            if verification.reason is None or _signature_matched(verification):
                break
            if name != candidates[0] and self.keyring.has_keys(name):
                other = self.senders[name].verify(inflated, self.keyring, now)
                verification = other if _signature_matched(other) else verification
        verification.payload_is_body &= inflated is request
        return verification

    def warm_up(self) -> None:
        """Read the catalog and import PyJWT now, so that the first delivery need not wait."""
        self.verify(Request(body=b"eyJhbGciOiJub25lIn0.e30."), 0)

    def _probe(self, request: Request) -> Verification | None:
        """The verification of a handshake or probe, or None if this empty request is a delivery."""
        for name in self.detector.handshake_senders(request):
            if handshake := self.senders[name].answer_handshake(request, self.keyring):
                return handshake
        if request.method not in PROBE_METHODS:
            return None
        scheme = self.senders[self.detector.candidates(request)[0]].scheme
        if scheme.signs_url and scheme.is_offered(Message(request)):  # Its query is the event.
            return None
        line = as_label(f"{request.method} {request.path}")
        return Verification("probe", line, "(probe)", line, probe=True)

    def refuse(self, request: Request, rejection: Rejection, *, whole: bool) -> Verification:
        """The verification of a request whose body could not be read or decoded."""
        sender = self.senders[self.detector.candidates(request.with_body(request.body[:1024]))[0]]
        id = content_id(rejection.reason.encode() + request.target + request.body)
        line = as_label(f"{request.method} {request.path}")
        verification = Verification(sender.name, id, "(unreadable)", line, whole=whole)
        verification.proof = sender.scheme.proof
        return rejection.mark(verification, sender.scheme.checks)

    def draft(self, sender: str, request: Request) -> Message:
        """The draft of a stored request, ready to be edited and signed afresh."""
        if sender not in self.senders:
            raise HookwellError(f"[senders.{sender}] is no longer in hookwell.toml.")
        try:
            return self.senders[sender].read(inflate(request, self.max_size))
        except Rejection as rejection:  # The limit has been lowered since it came.
            raise HookwellError(rejection.explanation) from None

    def sign_again(
        self,
        sender: Sender,
        draft: Message,
        original: Message,
        secret: str,
        now: float,
        url: str | None = None,
    ) -> Request:
        """Sign with the secret that verified the original, or with another if that one is gone.

        A secret that the user has entered since takes the place of one that we generated.
        Where the URL is signed, it is the original's unless `url` is given.
        """
        subscription = sender.subscription(draft, self.keyring)
        key = self.keyring.signing_key(sender.name, subscription, secret)
        name = secret if key and key.origin != GENERATED else None
        return sender.sign(draft, self.keyring, now, secret=name, original=original, url=url)

    def renew(self, request: Request, sender_name: str, secret: str) -> Request | None:
        """A genuine request signed again, or None if its signature is still good."""
        now = time.time()
        with suppress(HookwellError, Rejection, KeyError):  # Its sender or secret is gone.
            sender = self.senders[sender_name]
            margin = min(EXPIRY_MARGIN, (sender.scheme.tolerance or math.inf) / 2)
            found = sender.verify(inflate(request, self.max_size), self.keyring, now + margin)
            keys = self.keyring.keys_for(sender_name, found.subscription)
            # A secret that we made up cannot replace the one that this was signed with.
            changed = found.reason in WRONG_SECRET and any(k.origin != GENERATED for k in keys)
            if found.reason == "expired" or (changed and "-signature" in found.checks):
                draft = self.draft(sender_name, request)
                return self.sign_again(sender, draft, draft, secret, now)
        return None


def _signature_matched(verification: Verification) -> bool:
    return "+signature" in verification.checks or verification.reason == "old-secret"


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
