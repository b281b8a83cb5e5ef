"""The base class of all schemes, with the error messages that they share."""

import itertools
import secrets
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from hookwell.http_messages import Request
from hookwell.model import DEFAULT_SECRET, CheckResult, encode_checks
from hookwell.payload import formats, jsontext
from hookwell.render.text import printable
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.definition import Definition
from hookwell.senders.keyring import GENERATED, Key, Keyring, Secret
from hookwell.senders.message import Message, Place
from hookwell.senders.rejection import Rejection, too_deep

PRIVATE_PREFIX = "whsk_"
KEY_PAIR_PREFIXES = ("whpk_", PRIVATE_PREFIX)
"""The prefixes that Standard Webhooks gives to public and private keys."""


class Forgery(NamedTuple):
    """A request that a handler must refuse, and the fix for a handler that accepts it."""

    name: str
    fix: str
    request: Request


class Scheme(ABC):
    checks: tuple[str, ...]
    """In the order in which `verify` runs them."""
    places: Sequence[Place] = ()
    """Where the signature or token is."""
    proof = ""
    """See `Verification.proof`."""
    tolerance: float | None = None
    """How many seconds a signature stays valid, if it covers a time."""
    too_old = "an old timestamp"
    """The name of the forgery that is older than that."""
    noun = "signature"
    uses_secret = True
    covers_body = True
    signs_url = False
    key_pair = False
    """Its secret is the sender's public key, so we sign with a key pair of our own."""

    def __init__(self, sender: str, definition: Definition) -> None:
        self.sender, self.title = sender, definition.title or sender
        self.definition = definition

    @cached_property
    def passed(self) -> str:
        """The encoded check results for a request that verified."""
        checks: dict[str, CheckResult] = dict.fromkeys(("request", *self.checks), "passed")
        return encode_checks(checks if self.covers_body else checks | {"body": "skipped"})

    def is_offered(self, message: Message) -> bool:
        """Whether the request carries a signature or token of this scheme's kind."""
        return False

    def recognises(self, request: Request) -> bool:
        """Whether the body alone shows that it uses this scheme, as a JWT does."""
        return False

    def decode(self, message: Message) -> None:
        """Fill in the payload, or raise Rejection."""
        try:
            message.payload = formats.decode(message.request, message.json_field)
        except jsontext.TooDeep:
            raise too_deep() from None

    @abstractmethod
    def verify(self, message: Message, keyring: Keyring, now: float) -> "tuple[Key | None, Scheme]":
        """Decode the message. Return the key and variant that signed it, or raise Rejection."""

    def was_signed_with(self, message: Message, secret: Secret) -> bool:
        """Whether the signature matches, even if it has expired."""
        try:
            self.verify(message, Keyring([Key(self.sender, secret)]), 0)
        except Rejection as rejection:
            return rejection.signature_matched
        return True

    def variant(self, secret: Secret, original: Message | None = None) -> "Scheme":
        """The scheme that signs with this secret, for a sender that has several."""
        return self

    @abstractmethod
    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        """Sign with the first key, and with the others if the scheme allows several signatures."""

    def signing_keys(self, original: Message, key: Key, keyring: Keyring) -> list[bytes]:
        """The keys with which to sign a stored request again. `key` comes first."""
        return [self.key_bytes(key.secret)]

    def signed_url(self, original: Message, keyring: Keyring) -> str | None:
        """The URL that a stored request was signed for."""
        return None

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        """Forgeries other than a wrong secret and an old time. `new` makes a draft."""
        return iter(())

    def generate_secret(self) -> Secret:
        return Secret(secrets.token_hex(32))

    def key_bytes(self, secret: Secret) -> bytes:
        """The key that a secret stands for, or ValueError."""
        return secret.reveal().encode()

    def takes(self, secret: Secret) -> bool:
        """Whether the secret has a form that this scheme can use."""
        try:
            return self.uses_secret and bool(self.key_bytes(secret))
        except ValueError:
            return False

    def handshake_key(self, secret: Secret) -> bytes:
        return self.key_bytes(secret)

    def can_sign(self, secret: Secret) -> bool:
        """False for a public key, and for a secret that no longer fits the definition."""
        return self.takes(secret)

    def public_key(self, secret: Secret) -> str | None:
        """The public half of a private key, as the sender would hand it out."""
        return None

    # Error messages

    def secret_command(self, subscription: str = "", name: str = DEFAULT_SECRET) -> str:
        words = ["hookwell secret set"]
        words += [] if self.sender == DEFAULT_SENDER else ["--sender", self.sender]
        words += ["--subscription", shlex.quote(printable(subscription))] if subscription else []
        words += [] if name == DEFAULT_SECRET else ["--name", name]
        return f"`{' '.join(words)}`"

    def _add_command(self, keys: Sequence[Key]) -> str:
        """The command that adds another secret, under a name that is still free."""
        names = itertools.chain(["second"], (f"secret{n}" for n in itertools.count(3)))
        free = next(name for name in names if name not in {key.name for key in keys})
        return self.secret_command(keys[0].subscription, free)

    def bad_signature(self, keys: Sequence[Key], remark: str = "") -> Rejection:
        entered = [key for key in keys if key.origin != GENERATED]
        wanted = self.definition.key_name or "the sender's current secret"
        if not entered:
            problem = f"No secret has been entered for {self.title}"
            fix = f"run {self.secret_command()} with {wanted}"
        else:
            key = entered[0]
            source = f"from {key.origin}" if key.origin.isupper() else "that was entered"
            names = ", ".join(key.name for key in entered)
            which = f"the secret {source}" if len(entered) == 1 else f"any secret ({names})"
            problem = f"The {self.noun} does not match {which}"
            fix = (
                f"replace it with {self.secret_command(key.subscription, key.name)}, or add "
                f"another endpoint's with {self._add_command(keys)}"
            )
        explanation = f"{problem}: {fix}. This delivery will then be recovered if it is genuine."
        return Rejection("bad-signature", explanation + (remark if entered else ""), "signature")

    def old_secret(self, keys: Sequence[Key]) -> Rejection:
        return Rejection(
            "old-secret",
            "It was signed with a secret that has since been replaced: give the sender the new "
            f"one or, if both are in use, enter the old one again with {self._add_command(keys)}.",
            "signature",
        )
