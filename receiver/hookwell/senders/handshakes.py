"""Requests that a sender makes to test a URL, and the answers that they need."""

import hmac
from typing import Any

from hookwell.errors import UsageError
from hookwell.model import Reply
from hookwell.payload import jsontext
from hookwell.render.text import printable
from hookwell.senders.definition import HandshakeDefinition
from hookwell.senders.keyring import Key
from hookwell.senders.message import Message, Place, Template
from hookwell.senders.schemes.base import Scheme
from hookwell.senders.schemes.hmac import Hmac


class Handshake:
    def __init__(self, definition: HandshakeDefinition, scheme: Scheme) -> None:
        self._definition, self._scheme = definition, scheme
        self.signed, self.name = definition.signed, definition.name
        self._when = Place(definition.when)
        self._hmac = Place(definition.hmac) if definition.hmac else None
        if self._hmac and not (isinstance(scheme, Hmac) and (self.signed or definition.hmac_label)):
            raise UsageError("Answering anyone with an HMAC would sign a stranger's text for them.")

    @property
    def needs_key(self) -> bool:
        return self._hmac is not None

    def trigger(self, message: Message) -> Any:
        """The value that makes the request this handshake, or None."""
        value, wanted = self._when.read(message), self._definition.equals
        return value if wanted is None or jsontext.as_text(value) == wanted else None

    def reply(self, message: Message, key: Key | None) -> Reply:
        digest = self._digest(message, key)

        def fill(text: str) -> str:
            return Template(text.replace("{hmac}", digest)).read(message) or ""

        headers = self._definition.headers.items()
        body = fill(self._definition.body).encode(errors="replace")
        return Reply(tuple((name, printable(fill(value))) for name, value in headers), body)

    def _digest(self, message: Message, key: Key | None) -> str:
        if not (self._hmac and key and isinstance(self._scheme, Hmac)):
            return ""
        secret = self._scheme.key_bytes(key.secret)
        if label := self._definition.hmac_label:
            secret = hmac.digest(secret, label.encode(), "sha256")
        return self._scheme.digest(secret, str(self._hmac.read(message)).encode(errors="replace"))
