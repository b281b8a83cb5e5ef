"""Schemes that send the secret itself with each request: a static token, or HTTP Basic."""

import base64
import hmac
import secrets
from collections.abc import Sequence

from hookwell.http_messages import Request
from hookwell.render.mask import MASK
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes.detached import DetachedScheme


class Token(DetachedScheme):
    checks = ("headers", "signature")
    covers_body = False
    role = "credential"
    noun = "token"

    @property
    def _prefix(self) -> str:
        return self.definition.prefix

    def authenticate(self, message: Message, keyring: Keyring, now: float) -> Key:
        if not (value := str(self.location.read(message) or "")):
            raise self.unsigned()
        if value == MASK:
            raise Rejection(
                "bad-signature",
                "Its token was masked when it was exported, so it cannot be verified again: "
                "export it with --unmasked.",
                "signature",
            )
        # The name of an HTTP authentication scheme may come in any case.
        if value.lower().startswith(self._prefix.lower()):
            value = value[len(self._prefix) :].strip()
        received = value.encode(errors="replace")
        return self._matching_key(
            keyring.keys_for(self.sender),
            lambda secret: hmac.compare_digest(received, self._as_sent(secret.reveal().encode())),
        )

    def _as_sent(self, key: bytes) -> bytes:
        """The token as it follows the prefix. People often enter it with the prefix."""
        return key.removeprefix(self._prefix.encode())

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        token, places = self._as_sent(keys[0]).decode(), self.location.places
        place = next((place for place in places if place.read(message)), places[0])
        prefix = self._prefix if place.kind == "header" else ""
        return place.write(message, prefix + token).request


class Basic(Token):
    noun = "password"

    @property
    def _prefix(self) -> str:
        return "Basic "

    def _as_sent(self, key: bytes) -> bytes:
        return base64.b64encode(key)

    def key_bytes(self, secret: Secret) -> bytes:
        if ":" not in secret.reveal():
            raise ValueError("it is not of the form USER:PASSWORD")
        return super().key_bytes(secret)

    def generate_secret(self) -> Secret:
        return Secret(f"hookwell:{secrets.token_hex(16)}")
