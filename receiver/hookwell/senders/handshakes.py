"""Requests that a sender makes to test a URL, and the answers that they need."""

import hmac

from hookwell.errors import UsageError
from hookwell.http_messages import Reply
from hookwell.payload import jsontext
from hookwell.render.text import printable
from hookwell.senders.definition import HandshakeDefinition, as_list
from hookwell.senders.keyring import VERIFY_TOKEN, Key, Keyring
from hookwell.senders.message import Condition, Message, Place, Template
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes import encodings
from hookwell.senders.schemes.base import Scheme


class Handshake:
    def __init__(self, definition: HandshakeDefinition, scheme: Scheme) -> None:
        self._definition, self._scheme = definition, scheme
        self.signed, self.name, self.status = definition.signed, definition.name, definition.status
        self._when = [Condition(text) for text in as_list(definition.when)]
        if not self._when:
            raise UsageError('A handshake needs a condition, as in when = "query:challenge".')
        self.challenge = self._when[0].place
        self._token = Place(definition.token) if definition.token else None
        self._hmac = Place(definition.hmac) if definition.hmac else None
        if self._hmac:
            is_verified = self.signed and scheme.covers_body and self._hmac.kind == "body"
            if not scheme.uses_secret or not (is_verified or definition.hmac_label):
                raise UsageError(
                    "That handshake would sign text that anyone can send. Its `hmac` must be a "
                    "place in a signed body, or else it needs an `hmac_label`."
                )

    def applies(self, message: Message) -> bool:
        method = self._definition.method
        if method and method.upper() != message.request.method:
            return False
        return all(condition.holds(message) for condition in self._when)

    def reply(self, message: Message, key: Key | None, keyring: Keyring) -> Reply:
        """Raises Rejection if the token is wrong, or if the answer needs a missing secret."""
        self._check_token(message, keyring)
        definition, values = self._definition, self._hmac_values(message, key)

        def fill(text: str) -> str:
            for name, value in values.items():
                text = text.replace(name, value)
            return Template(text).read(message) or ""

        headers = tuple((name, printable(fill(v))) for name, v in definition.headers.items())
        if definition.json is None:
            return Reply(headers, fill(definition.body).encode(errors="replace"))
        fields = {name: fill(v) if isinstance(v, str) else v for name, v in definition.json.items()}
        body = jsontext.dump(fields).encode(errors="replace")
        return Reply((("Content-Type", "application/json"), *headers), body)

    def _check_token(self, message: Message, keyring: Keyring) -> None:
        if self._token and (expected := keyring.verify_token(self._scheme.sender)):
            received = str(self._token.read(message) or "").encode(errors="replace")
            if not hmac.compare_digest(received, expected.reveal().encode()):
                raise Rejection(
                    "bad-signature",
                    f"Its {self._token.name} is not the one that was entered: give the sender "
                    f"that one, or run {self._scheme.secret_command(name=VERIFY_TOKEN)}.",
                    "signature",
                )

    def _hmac_values(self, message: Message, key: Key | None) -> dict[str, str]:
        """What `{hmac}` and `{prefix}` stand for."""
        if not self._hmac:
            return {}
        if key is None or not self._scheme.takes(key.secret):
            raise self._scheme.bad_signature(())
        scheme = self._scheme.variant(key.secret)
        secret, signing = scheme.handshake_key(key.secret), scheme.definition
        if label := self._definition.hmac_label:
            secret = hmac.digest(secret, label.encode(), "sha256")
        text = str(self._hmac.read(message) or "").encode(errors="replace")
        digest = encodings.encode(hmac.digest(secret, text, signing.algorithm), signing.encoding)
        return {"{hmac}": digest, "{prefix}": signing.prefix}
