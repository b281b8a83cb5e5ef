"""Ed25519 and ECDSA. The secret is the sender's public key, or a private key of our own."""

import hashlib
import re
import secrets

from hookwell.senders.keyring import Secret
from hookwell.senders.schemes import encodings
from hookwell.senders.schemes.base import PRIVATE_PREFIX
from hookwell.senders.schemes.signature import Signature

_PEM_LINES = re.compile(r"-----[A-Z ]+-----|\\n|\s")


class KeyPair(Signature):
    key_pair = True

    def _algorithm(self) -> str:
        return "Ed25519" if self.definition.verify == "ed25519" else "ECDSA"

    def _prehashed(self, text: bytes) -> bytes:
        return hashlib.sha256(text).digest() if self.definition.prehash else text

    def _signature(self, key: bytes, text: bytes) -> bytes:
        from hookwell.senders.schemes import curves

        definition = self.definition
        return curves.sign(definition.verify, key, self._prehashed(text), definition.algorithm)

    def _matching(self, secret: Secret, text: bytes, signatures: list[str]) -> bytes | None:
        from hookwell.senders.schemes import curves

        if not self.takes(secret):
            return None
        definition, text = self.definition, self._prehashed(text)
        public = curves.load(definition.verify, self._public_bytes(secret))
        # Each check is slow, and one header could hold hundreds of signatures.
        decoded = (encodings.decode(one, definition.encoding) for one in signatures[:8])
        if any(curves.verifies(public, one, text, definition.algorithm) for one in decoded):
            return self.key_bytes(secret)
        return None

    def key_bytes(self, secret: Secret) -> bytes:
        """A private key's seed, or a public key."""
        text, prefix = _PEM_LINES.sub("", secret.reveal()), self.definition.key_prefix
        if text.startswith(PRIVATE_PREFIX):
            if len(key := encodings.decode(text.removeprefix(PRIVATE_PREFIX), "base64")) in (
                32,
                64,
            ):
                return key[:32]  # Svix appends the public half.
        elif text.startswith(prefix):  # The prefix tells it apart from a shared secret.
            text = text.removeprefix(prefix)
            key = encodings.decode(text, "hex") or encodings.decode(text, "base64")
            if self._is_public_key(key):
                return key
        raise ValueError(f"it is not an {self._algorithm()} public key")

    def _is_public_key(self, key: bytes) -> bool:
        if len(key) != 32 and not key.startswith(b"0"):  # DER starts with 0x30.
            return False
        from hookwell.senders.schemes import curves

        try:
            curves.load(self.definition.verify, key)
        except ValueError:
            return False
        return True

    def _public_bytes(self, secret: Secret) -> bytes:
        from hookwell.senders.schemes import curves

        key = self.key_bytes(secret)
        return curves.public_half(self.definition.verify, key) if self.can_sign(secret) else key

    def can_sign(self, secret: Secret) -> bool:
        return secret.reveal().startswith(PRIVATE_PREFIX) and self.takes(secret)

    def public_key(self, secret: Secret) -> str | None:
        if not self.can_sign(secret):
            return None
        is_hex = self.definition.key == "hex"
        text = encodings.encode(self._public_bytes(secret), "hex" if is_hex else "base64")
        return self.definition.key_prefix + text

    def handshake_key(self, secret: Secret) -> bytes:
        return self._public_bytes(secret) + b"." + (self.definition.endpoint_id or "").encode()

    def generate_secret(self) -> Secret:
        return Secret(PRIVATE_PREFIX + encodings.encode(secrets.token_bytes(32), "base64"))
