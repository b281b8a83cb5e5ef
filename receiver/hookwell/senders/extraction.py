"""Reading an event's id, name and other labels from a request."""

from hookwell.model import Verification
from hookwell.payload import search
from hookwell.payload.fingerprint import fingerprint
from hookwell.senders import guess
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.labels import as_label, as_message, content_id
from hookwell.senders.message import Field, Message

EXCERPT = 65536
"""How much of a binary body can be searched."""


class Extraction:
    def __init__(self, sender: str, definition: Definition, *, signed: bool) -> None:
        self._sender, self._signed = sender, signed
        self.id = Field(as_list(definition.id), all_headers=definition.all_headers)
        self.name = Field(as_list(definition.event))
        self._is_named = bool(definition.event)
        self.subscription = Field(as_list(definition.subscription))
        self._message = Field(as_list(definition.message))
        self._namespace = Field(as_list(definition.namespace))
        self._resource_type = Field(as_list(definition.resource_type))
        self._resource = Field(as_list(definition.resource))
        self.envelope = definition.envelope
        self.data_path = definition.data or ".".join(filter(None, (self.envelope, "data")))
        self.volatile = "\n".join(as_list(definition.volatile))

    def describe(self, message: Message) -> Verification:
        """What the request says about itself. The caller adds the result of verifying it."""
        payload = message.payload
        # Guess only for unsigned senders: a wrong guess must not merge genuine events.
        id = as_label(self.id.read(message) if self._signed or self.id else guess.guess_id(message))
        described = Verification(
            self._sender,
            id or self._content_id(message),
            self.event_name(message) or "(unnamed)",
            as_message(
                self._message.read(message) if self._is_named else self._any_message(message)
            ),
            as_label(self._namespace.read(message)),
            as_label(self._resource_type.read(message)),
            as_label(self._resource.read(message)),
            as_label(self.subscription.read(message)),
            anonymous=not id,
            data_path=self.data_path,
            volatile=self.volatile,
        )
        if payload:
            described.payload, described.payload_is_body = payload.text, payload.is_body
            described.alphabet = search.alphabet(payload.text)
        else:
            described.excerpt = excerpt(message.request.body)
            described.alphabet = search.alphabet(described.excerpt)
        return described

    def event_name(self, message: Message) -> str:
        if self.envelope:
            document = message.document
            if type(document) is not dict or type(document.get(self.envelope)) is not dict:
                return f"(no {self.envelope})" if message.payload else "(unreadable)"
        return as_label(self.name.read(message) if self._is_named else guess.guess_name(message))

    def _any_message(self, message: Message) -> object:
        return self._message.read(message) or guess.guess_message(message)

    def _content_id(self, message: Message) -> str:
        """It leaves out volatile fields, so a retry that is signed again gets the same id."""
        request = message.request
        if message.payload and self.volatile:
            return content_id(fingerprint(message.payload.text, self.volatile).encode())
        if self._signed and request.body:  # The same signed body is one event, at any path.
            return content_id(request.body)
        return content_id(request.target + request.body)


def excerpt(body: bytes) -> str:
    return search.fold(body[:EXCERPT].decode(errors="replace"))
