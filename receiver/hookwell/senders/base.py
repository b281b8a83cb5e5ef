"""What every sender can do: recognise, verify, identify and sign."""

import hashlib
import secrets
import shlex
import uuid
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from hookwell.model import Reason, Request, Verification
from hookwell.payload import jsontext
from hookwell.render.text import clip, printable
from hookwell.render.units import format_duration
from hookwell.senders.keyring import EPOCH, GENERATED, Key, Keyring, Secret

MAX_LABEL = 200


class Rejection(Exception):
    """Why a request is not genuine, and one sentence for the user on what to do."""

    def __init__(self, reason: Reason, explanation: str) -> None:
        self.reason: Reason = reason
        self.explanation = explanation

    def mark(self, finding: Verification) -> Verification:
        finding.reason, finding.explanation = self.reason, self.explanation
        return finding


class Check(NamedTuple):
    """A stage of verification. A sender lists its stages in the order in which they run."""

    title: str
    passed: str
    reasons: tuple[Reason, ...]


class Sender(ABC):
    """A service that sends webhooks.

    A *draft* is a request without its signature, whose body is the payload.
    """

    name: str
    title: str
    markers: tuple[str, ...] = ()
    """Headers that give this sender away."""
    timeout: float
    retry_waits: tuple[float, ...]
    tolerance: float | None = None
    """How long a signature lasts, if it covers a time."""
    checks: tuple[Check, ...]

    @property
    def names_events_in_a_header(self) -> bool:
        return False

    @abstractmethod
    def verify(self, request: Request, keyring: Keyring, now: float) -> Verification:
        """Identify and verify a request whose body is not compressed."""

    @abstractmethod
    def identity(self, draft: Request) -> tuple[str, str]:
        """A draft's id and event name. Either is empty if the draft has no place for it yet."""

    @abstractmethod
    def label(self, draft: Request, *, id: str | None = None, name: str | None = None) -> Request:
        """Write an id and an event name where this sender puts them."""

    @abstractmethod
    def sign(self, draft: Request, keyring: Keyring, now: float) -> Request: ...

    def draft(self, payload: str) -> Request:
        """A draft of a sample or of the user's own JSON text."""
        return Request(body=payload.encode()).with_headers({"Content-Type": "application/json"})

    def unsign(self, request: Request) -> Request:
        """The draft that a genuine request was signed from."""
        return request

    def retry_headers(self, retry: int, status: int | None) -> dict[str, str | None]:
        """What the sender adds to a retry, given the answer to the attempt before."""
        return {}

    def sample_event(self, file_name: str) -> str:
        """The event that a sample's file is named after."""
        return file_name

    def new_id(self) -> str:
        return str(uuid.uuid4())

    def generate_secret(self) -> Secret:
        return Secret(secrets.token_hex(32))

    def key_bytes(self, secret: Secret) -> bytes:
        """The HMAC key that a secret stands for, or ValueError."""
        return secret.reveal().encode()

    def secret_command(self, subscription: str = "") -> str:
        sender = "" if self.name == EPOCH else f" --sender {self.name}"
        scope = f" --subscription {shlex.quote(printable(subscription))}" if subscription else ""
        return f"`hookwell secret set{sender}{scope}`"

    def bad_signature(self, key: Key | None) -> Rejection:
        command = self.secret_command(key.subscription if key else "")
        if key is None or key.origin == GENERATED:
            seen = f"No secret has been entered for {self.title}"
        else:
            source = f"from {key.origin}" if key.origin.isupper() else "that was entered"
            seen = f"The signature does not match the secret {source}"
        return Rejection(
            "bad-signature",
            f"{seen}: run {command} with the sender's current secret, "
            "and this delivery will be recovered if it is genuine.",
        )

    def old_secret(self, key: Key) -> Rejection:
        return Rejection(
            "old-secret",
            "It was signed with a secret that has since been replaced: give the sender the new "
            f"one, or run {self.secret_command(key.subscription)} if the old one is still right.",
        )


def expired(seconds: float) -> Rejection:
    return Rejection(
        "expired",
        f"It expired {format_duration(seconds)} before it arrived: check this machine's clock, "
        "or sign it afresh with `hookwell replay` if it is an old delivery.",
    )


def not_yet_valid(seconds: float) -> Rejection:
    return Rejection(
        "not-yet-valid",
        f"It is dated {format_duration(seconds)} after it arrived: "
        "check this machine's clock and the sender's.",
    )


def too_deep() -> Rejection:
    return Rejection(
        "too-large",
        f"Its JSON nests deeper than the limit of {jsontext.MAX_NESTING} levels: "
        "send a flatter payload.",
    )


def as_label(value: Any) -> str:
    """A sender's value as short text that SQLite can store. Only strings and integers count."""
    if type(value) is not str:
        return str(value) if type(value) is int else ""
    if len(value) <= MAX_LABEL and value.isprintable():
        return value
    # The digest keeps two long or odd ids apart.
    digest = hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{clip(printable(value[:MAX_LABEL]), MAX_LABEL - 14)} #{digest}"


def as_message(value: Any) -> str:
    if type(value) is not str:
        return ""
    return value[:MAX_LABEL] if value.isprintable() else printable(value[:MAX_LABEL])


def content_id(content: bytes) -> str:
    """The id of something that carries none: equal content makes one event."""
    return "sha256-" + hashlib.sha256(content).hexdigest()[:20]


def quoted(value: Any) -> str:
    if isinstance(value, (dict, list)):
        return "not a string"
    return clip(printable(jsontext.dump(value)), 80)
