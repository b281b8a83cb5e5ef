"""The secret itself travels with each request: as a static token, or as HTTP Basic."""

import base64
import hmac
import secrets
from collections.abc import Sequence

from hookwell.model import Request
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
        if not (carried := str(self.location.read(message) or "")):
            raise self.unsigned()
        if carried == MASK:
            raise Rejection(
                "bad-signature",
                "Its token was masked when it was exported, so it cannot be verified again: "
                "export it with --unmasked.",
                "signature",
            )
        # The name of an HTTP authentication scheme may come in any case.
        if carried.lower().startswith(self._prefix.lower()):
            carried = carried[len(self._prefix) :].strip()
        offered = carried.encode(errors="replace")
        return self._find(
            keyring.keys_for(self.sender),
            lambda secret: hmac.compare_digest(offered, self._spelled(secret.reveal().encode())),
        )

    def _spelled(self, key: bytes) -> bytes:
        """People copy a token with its prefix as often as without."""
        return key.removeprefix(self._prefix.encode())

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        token, places = self._spelled(keys[0]).decode(), self.location.places
        place = next((place for place in places if place.read(message)), places[0])
        return place.write(message, self._prefix * (place.kind == "header") + token).request


class Basic(Token):
    noun = "password"

    @property
    def _prefix(self) -> str:
        return "Basic "

    def _spelled(self, key: bytes) -> bytes:
        return base64.b64encode(key)

    def key_bytes(self, secret: Secret) -> bytes:
        if ":" not in secret.reveal():
            raise ValueError("it is not of the form USER:PASSWORD")
        return super().key_bytes(secret)

    def generate_secret(self) -> Secret:
        return Secret(f"hookwell:{secrets.token_hex(16)}")
