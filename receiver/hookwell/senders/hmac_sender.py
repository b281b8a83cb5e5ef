"""Senders that put an HMAC in a header. A subclass states the facts; the logic is here."""

import base64
import hmac
import re
from typing import Any, Literal

from hookwell.model import Reply, Request, Verification
from hookwell.payload import jsontext
from hookwell.senders.base import (
    Check,
    Rejection,
    Sender,
    as_label,
    as_message,
    content_id,
    expired,
    not_yet_valid,
    quoted,
    too_deep,
)
from hookwell.senders.keyring import Keyring, Secret

SIGNED_PART = re.compile(r"\{([^{}]*)\}")
_SECONDS = re.compile(r"[0-9]{1,15}")


class HmacSender(Sender):
    """A *place* is `header:NAME` or `body:dotted.path`. The first one that is set counts."""

    signature_headers: tuple[str, ...]
    algorithm = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    prefix = ""
    signed = "{body}"
    """What the HMAC covers: a template of {body}, {timestamp} and {id}."""
    timestamp_from: tuple[str, ...] = ()
    id_from: tuple[str, ...] = ()
    name_from: tuple[str, ...] = ()
    message_from: tuple[str, ...] = ()
    resource_from: tuple[str, ...] = ()

    checks = (
        Check("Headers", "It is signed.", ("unsigned", "malformed", "missing-claim")),
        Check("Algorithm", "The signature's version is supported.", ("wrong-algorithm",)),
        Check("Signature", "It matches the secret.", ("bad-signature", "old-secret")),
        Check("Time", "Any signed time was fresh on arrival.", ("expired", "not-yet-valid")),
    )

    @property
    def names_events_in_a_header(self) -> bool:
        return any(place.startswith("header:") for place in self.name_from)

    def verify(self, request: Request, keyring: Keyring, now: float) -> Verification:
        text = document = problem = None
        try:
            content = self.unsign(request).body.decode()
            document, text = jsontext.parse(content), content
        except jsontext.TooDeep:
            problem = too_deep()
        except ValueError:
            pass  # What is signed need not be JSON.
        finding = Verification(
            self.name,
            as_label(find(self.id_from, request, document)) or content_id(request.body),
            self.event_name(request, document) or "(unnamed)",
            as_message(find(self.message_from, request, document)),
            resource_id=as_label(find(self.resource_from, request, document)),
            payload=text,
        )
        try:
            self._verify(request, document, keyring, now)
        except Rejection as rejection:
            problem = rejection
        if problem:
            return problem.mark(finding)
        finding.handshake = self.handshake(document)
        return finding

    def _verify(self, request: Request, document: Any, keyring: Keyring, now: float) -> None:
        header = next(filter(None, map(request.header, self.signature_headers)), None)
        if header is None:
            raise Rejection(
                "unsigned",
                f"It has no {self.signature_headers[0]} header: give {self.title} a secret and "
                f"run {self.secret_command()}, or start with --accept-unverified.",
            )
        timestamp = self.timestamp(request, header, document)
        if self.tolerance and not _SECONDS.fullmatch(timestamp):
            raise Rejection(
                "malformed" if timestamp else "missing-claim",
                f"Its timestamp is {quoted(timestamp) if timestamp else 'missing'}, where "
                f"{self.title} sends Unix seconds: check what stands between the sender and here.",
            )
        offered = [s.lower() if self.encoding == "hex" else s for s in self.signatures(header)]
        if not offered:
            raise Rejection(
                "wrong-algorithm",
                f"Its signature is of an unsupported version ({quoted(header[:12] + '…')}): "
                f"set the sender to HMAC-{self.algorithm.upper()}, which starts {self.prefix!r}.",
            )
        signed = self._signed_bytes(request, document, timestamp)

        def matches(secret: Secret) -> bool:
            expected = self._digest(secret, signed).encode()
            return any(hmac.compare_digest(expected, one.encode()) for one in offered)

        key = keyring.key(self.name)
        if key is None or not matches(key.secret):
            if key and any(map(matches, key.retired)):
                raise self.old_secret(key)
            raise self.bad_signature(key)
        if self.tolerance:
            age = now - int(timestamp)
            if age > self.tolerance:
                raise expired(age - self.tolerance)
            if -age > self.tolerance:
                raise not_yet_valid(-age)

    def identity(self, draft: Request) -> tuple[str, str]:
        document = _document(draft)
        named = find(self.name_from, draft, document) is not None
        name = self.event_name(draft, document) if named else ""
        return as_label(find(self.id_from, draft, document)), name

    def label(self, draft: Request, *, id: str | None = None, name: str | None = None) -> Request:
        for places, value in ((self.id_from, id), (self.name_from, name)):
            if places and value is not None:
                draft = put(places, draft, value)
        return draft

    def sign(self, draft: Request, keyring: Keyring, now: float) -> Request:
        key = keyring.key(self.name)
        assert key, "callers ensure a secret before they sign"
        timestamp = str(int(now))
        if self.timestamp_from:
            draft = put(self.timestamp_from, draft, timestamp)
        document = _document(draft) if "{id}" in self.signed else None
        digest = self._digest(key.secret, self._signed_bytes(draft, document, timestamp))
        present = [name for name in self.signature_headers if draft.header(name)]
        value = self.signature_header(digest, timestamp)
        return draft.with_headers(dict.fromkeys(present or self.signature_headers[:1], value))

    def _signed_bytes(self, request: Request, document: Any, timestamp: str) -> bytes:
        id = str(find(self.id_from, request, document) or "").encode(errors="replace")
        values = {"body": request.body, "timestamp": timestamp.encode(), "id": id}
        parts = SIGNED_PART.split(self.signed)  # Literals and names take turns.
        return b"".join(values[part] if n % 2 else part.encode() for n, part in enumerate(parts))

    def _digest(self, secret: Secret, signed: bytes) -> str:
        digest = hmac.digest(self.key_bytes(secret), signed, self.algorithm)
        return digest.hex() if self.encoding == "hex" else base64.b64encode(digest).decode()

    # What a sender may do its own way:

    def signatures(self, header: str) -> list[str]:
        """The signatures in the header that are of the version we support."""
        # Commas or spaces part the entries, and the prefix may hold either.
        return re.findall(rf"(?:^|[\s,]){re.escape(self.prefix)}([^\s,]+)", header)

    def signature_header(self, digest: str, timestamp: str) -> str:
        return self.prefix + digest

    def timestamp(self, request: Request, header: str, document: Any) -> str:
        return as_label(find(self.timestamp_from, request, document))

    def event_name(self, request: Request, document: Any) -> str:
        return as_label(find(self.name_from, request, document))

    def handshake(self, document: Any) -> Reply | None:
        """The answer to a genuine request that asks for a particular one."""
        return None


def _document(draft: Request) -> Any:
    try:
        return jsontext.parse(draft.body.decode())
    except ValueError:
        return None


def find(places: tuple[str, ...], request: Request, document: Any) -> Any:
    for place in places:
        kind, _, name = place.partition(":")
        try:
            is_header = kind == "header"
            value = (
                request.header(name) if is_header else jsontext.lookup(document, name.split("."))
            )
        except LookupError:
            continue
        if value is not None and value != "":
            return value
    return None


def put(places: tuple[str, ...], draft: Request, value: str) -> Request:
    """Write a value to the header that holds one already, or else to the first place."""
    used = (place for place in places if find((place,), draft, None))
    kind, _, name = next(used, places[0]).partition(":")
    if kind == "header":
        return draft.with_headers({name: value})
    document = jsontext.parse_body(draft.body)
    jsontext.assign(document, name.split("."), value)
    return draft.with_body(jsontext.dump(document).encode())
