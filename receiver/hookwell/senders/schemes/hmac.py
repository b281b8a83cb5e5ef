"""An HMAC with a secret that the sender shares with us."""

import hmac
import secrets

from hookwell.senders.keyring import Secret
from hookwell.senders.message import Message
from hookwell.senders.schemes import encodings
from hookwell.senders.schemes.base import KEY_PAIR_PREFIXES
from hookwell.senders.schemes.signature import Signature

_URL_SAFE = str.maketrans("+/", "-_")


class Hmac(Signature):
    def _algorithm(self) -> str:
        return f"HMAC-{self.definition.algorithm.upper()}"

    def _signature(self, key: bytes, text: bytes) -> bytes:
        return hmac.digest(key, text, self.definition.algorithm)

    def _matching(self, secret: Secret, text: bytes, signatures: list[str]) -> bytes | None:
        is_hex = self.definition.encoding == "hex"
        for key in self._key_forms(secret):
            digest = self._signature(key, text)
            expected = encodings.encode(digest, "hex" if is_hex else "base64url").encode()
            for one in signatures:
                # A sample seldom shows which base64 alphabet a sender uses, so accept both.
                one = one.lower() if is_hex else one.rstrip("=").translate(_URL_SAFE)
                if hmac.compare_digest(expected, one.encode(errors="replace")):
                    return key
        return None

    def _also_signed(self, message: Message, key: bytes, text: bytes) -> Message:
        """Add the `also_signs` headers. A replay gets only those that it came with."""
        is_new, encoding = not self._read(message), self.definition.encoding
        headers: dict[str, str | None] = {}
        for extra in self.definition.also_signs:
            if is_new or message.request.header(extra.header):
                digest = hmac.digest(key, text, extra.algorithm)
                headers[extra.header] = extra.prefix + encodings.encode(digest, encoding)
        return message.with_headers(headers)

    def key_bytes(self, secret: Secret) -> bytes:
        if secret.reveal().startswith(KEY_PAIR_PREFIXES):
            raise ValueError("it is one half of a key pair, and this sender shares a secret")
        if not (forms := self._key_forms(secret)):
            raise ValueError("it is not in hex")
        return forms[0]

    def _key_forms(self, secret: Secret) -> list[bytes]:
        """The keys to try. Some services hand out a base64 secret but sign with its text."""
        definition, text = self.definition, secret.reveal()
        if text.startswith(KEY_PAIR_PREFIXES):  # A public key is no secret, so it must not verify.
            return []
        if definition.key == "text":
            return [text.encode()]
        encoded = text.removeprefix(definition.prefix).removeprefix(definition.key_prefix)
        forms = [encodings.decode(encoded, definition.key)]
        return list(filter(None, forms if definition.key == "hex" else [*forms, text.encode()]))

    def generate_secret(self) -> Secret:
        encoding = self.definition.key
        text = encodings.encode(secrets.token_bytes(24), "hex" if encoding == "text" else encoding)
        return Secret(self.definition.key_prefix + text)
