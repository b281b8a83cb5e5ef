"""A service that sends webhooks: verifying its requests, and making requests like them."""

import re
import secrets
import shlex
import uuid
from collections.abc import Sequence
from typing import Any

from hookwell.errors import HookwellError, UsageError
from hookwell.http_messages import Reply, Request
from hookwell.model import DEFAULT_SECRET, Verification
from hookwell.payload import formats, jsontext, paths
from hookwell.payload.formats import Format, Payload
from hookwell.render.mask import mask_fields
from hookwell.render.text import quote_if_needed
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.definition import Definition
from hookwell.senders.extraction import Extraction
from hookwell.senders.handshakes import Handshake
from hookwell.senders.keyring import GENERATED, OWN_KEY, Key, Keyring, preferred
from hookwell.senders.labels import as_label, content_id
from hookwell.senders.message import Message
from hookwell.senders.recogniser import Recogniser
from hookwell.senders.rejection import Rejection
from hookwell.senders.retries import RetryPolicy
from hookwell.senders.schemes.factory import scheme_for

_FORM = "application/x-www-form-urlencoded"


class Sender:
    def __init__(self, name: str, definition: Definition) -> None:
        self.name, self.title, self.definition = name, definition.title or name, definition
        self.scheme = scheme_for(name, definition)
        self.extraction = Extraction(name, definition, signed=self.scheme.uses_secret)
        self.retries = RetryPolicy.of(definition)
        self.markers = Recogniser(definition).markers
        self._handshakes = [Handshake(one, self.scheme) for one in definition.handshakes]
        repeats, answer = definition.repeats, definition.answer
        self.repeats = not self.scheme.covers_body if repeats is None else repeats
        self._answer = None if answer is None else Reply(body=answer.encode())
        self._token_in_body = "credential:body:" in self.scheme.proof

    # Receiving

    def verify(self, request: Request, keyring: Keyring, now: float) -> Verification:
        """Identify and verify a request whose body is not compressed."""
        message, key = Message(request, None, self.definition.json_field), None
        try:
            key, scheme = self.scheme.verify(message, keyring, now)
        except Rejection as rejection:
            verification = rejection.mark(self.extraction.describe(message), self.scheme.checks)
            verification.anonymous &= self.repeats or rejection.reason == "unsigned"
            if rejection.reason == "expired" and message.payload:
                verification.explanation = (
                    f"{rejection.explanation} {self._resend_advice(verification)}"
                )
        else:
            verification = self.extraction.describe(message)
            verification.checks, verification.reply = scheme.passed, self._answer
            if key:
                verification.secret = key.name
                verification.anonymous &= self.repeats
        verification.proof = self.scheme.proof
        if self._token_in_body and verification.payload:
            verification.payload = mask_fields(verification.payload, verification.proof)
            verification.payload_is_body = False
        for handshake in self._handshakes:
            if not handshake.applies(message):
                continue
            if not handshake.signed:
                return self._probe(handshake, message, keyring)
            if verification.reason is None:
                verification.reply = handshake.reply(message, key, keyring)
                verification.status = handshake.status
                break
        return verification

    def answer_handshake(self, request: Request, keyring: Keyring) -> Verification | None:
        """The answer to a request with no body, if it is one of this sender's handshakes."""
        message = Message(request)
        found = (one for one in self._handshakes if not one.signed and one.applies(message))
        return next((self._probe(handshake, message, keyring) for handshake in found), None)

    def _probe(self, handshake: Handshake, message: Message, keyring: Keyring) -> Verification:
        """Answer an unsigned handshake. It is stored as a probe, and not as a delivery."""
        id = content_id(jsontext.dump(handshake.challenge.read(message)).encode())
        verification = Verification(self.name, id, handshake.name, proof=self.scheme.proof)
        try:
            verification.reply = handshake.reply(message, keyring.signing_key(self.name), keyring)
        except Rejection as rejection:
            return rejection.mark(verification, ("signature",))
        verification.probe, verification.status = True, handshake.status
        return verification

    def _resend_advice(self, expired: Verification) -> str:
        """We never sign a rejected request, but the user can export its payload and send that."""
        id = quote_if_needed(expired.id)
        export = ["hookwell", "export", "reason:expired", f"id:{id}", "--format", "sample"]
        send = ["hookwell", "send", "-"]
        send += [] if self.name == DEFAULT_SENDER else ["--sender", self.name]
        send += [f"--id={expired.id}"] if self.extraction.id.headers else []
        send += [f"--event={expired.name}"] if self.extraction.name.headers else []
        return f"To use an old delivery anyway: `{shlex.join(export)} | {shlex.join(send)}`."

    # Drafts, which are messages that have yet to be signed

    def read(self, request: Request) -> Message:
        """The draft that a request was signed from."""
        message = Message(request, None, self.definition.json_field)
        try:
            self.scheme.decode(message)
        except Rejection as rejection:
            raise HookwellError(rejection.explanation) from None
        return message

    def draft(self, text: str) -> Message:
        """A draft of a sample or of the user's own JSON text."""
        document, definition = jsontext.parse_input(text, "The payload"), self.definition
        if envelope := self.extraction.envelope:
            if not isinstance(document, dict):
                raise UsageError(f"A payload for {self.title} must be a JSON object.")
            enveloped = document.keys() & {envelope, "iss"}
            text = jsontext.dump_exact(document if enveloped else {envelope: document})
        request = Request(target=(definition.path or "/").encode(), body=text.encode())
        format: Format = "json"
        content_type = definition.content_type
        if content_type == _FORM and _is_flat(document):
            format, request = "form", request.with_body(formats.encode(request, "form", text))
        elif content_type == _FORM:
            content_type = "application/json"
        message = Message(request, Payload(format, text, jsontext.parse(text)))
        headers = {name: _fill(value) for name, value in definition.headers.items()}
        return message.with_headers({"Content-Type": content_type, **headers})

    def identity(self, draft: Message) -> tuple[str, str]:
        """A draft's id and event name. Either is empty if the draft does not have it yet."""
        extraction = self.extraction
        named = extraction.name.read(draft) is not None
        return as_label(extraction.id.read(draft)), extraction.event_name(draft) if named else ""

    def label(self, draft: Message, *, id: str | None = None, name: str | None = None) -> Message:
        """Write an id and an event name where this sender puts them."""
        if id is not None:
            unique = {n: v for n, v in self.definition.headers.items() if v != _fill(v)}
            present = (name for name in unique if draft.request.header(name))
            draft = draft.with_headers({name: _fill(unique[name]) for name in present})
            draft = self.extraction.id.overwrite(draft, id)
        return draft if name is None else self.extraction.name.write(draft, name)

    def edit(self, draft: Message, assignments: Sequence[str]) -> Message:
        """Apply assignments such as `data.count=3`. A value that is not JSON is a string."""
        envelope = self.extraction.envelope
        for assignment in assignments:
            field, equals, text = assignment.partition("=")
            root = field.strip().partition(".")[0]
            path = paths.field_path(field.strip(), self.extraction.data_path)
            if not equals or not path or not all(path):
                raise UsageError(
                    f"{assignment!r} is not an assignment. Write it like data.count=3."
                )
            if root not in ("payload", "data", envelope) and self._is_enveloped(draft):
                path = [envelope, *path]
            value: Any
            try:
                value = jsontext.parse_exact(text)
            except ValueError:
                value = text
            draft = draft.with_value(path, value)
        return draft

    def _is_enveloped(self, draft: Message) -> bool:
        envelope = self.extraction.envelope
        return bool(envelope) and isinstance(draft.document, dict) and envelope in draft.document

    def new_id(self) -> str:
        return _fill(self.definition.new_id)

    # Signing

    def subscription(self, draft: Message, keyring: Keyring) -> str:
        """The subscription that a draft names, or else the likeliest; empty if there are none."""
        if not (field := self.extraction.subscription):
            return ""
        return as_label(field.read(draft)) or keyring.usual_subscription(self.name)

    def addressed(self, draft: Message, subscription: str) -> Message:
        """A copy of the draft that names this subscription."""
        field = self.extraction.subscription
        if subscription and not field:
            raise UsageError(f"{self.title} has no subscriptions: leave out --subscription.")
        named = as_label(field.read(draft)) == subscription
        return draft if named else field.write(draft, subscription)

    def signing_key(
        self, keyring: Keyring, subscription: str = "", name: str | None = None
    ) -> Key | None:
        """The key to sign with. It is never a public key, since that can only verify."""
        keys = [k for k in keyring.keys_for(self.name, subscription) if name in (None, k.name)]
        return preferred(key for key in keys if self.scheme.can_sign(key.secret))

    def public_key(self, keyring: Keyring) -> str | None:
        """If we sign with a key pair, the public key that the app must trust."""
        key = self.signing_key(keyring)
        return self.scheme.public_key(key.secret) if key else None

    def sign(
        self,
        draft: Message,
        keyring: Keyring,
        now: float,
        *,
        secret: str | None = None,
        original: Message | None = None,
        url: str | None = None,
    ) -> Request:
        """`secret` is a secret's name. `original` is the stored request that is signed again.

        `url` is where the request goes, query included, for schemes that sign it.
        """
        if not self.scheme.uses_secret:
            return draft.request
        subscription = self.subscription(draft, keyring)
        if (key := self.signing_key(keyring, subscription, secret)) is None:
            raise HookwellError(self.why_unsignable(keyring, secret))
        scheme = self.scheme.variant(key.secret, original)
        if original:
            keys = scheme.signing_keys(original, key, keyring)
            url = url or scheme.signed_url(original, keyring)
        else:
            keys = [scheme.key_bytes(key.secret)]
        return scheme.sign(self.addressed(draft, subscription).to(url), keys, now)

    def why_unsignable(self, keyring: Keyring, secret: str | None = None) -> str:
        if self.keeps_its_key(keyring.signing_key(self.name, name=secret)):
            return f"Only {self.title} has the private key that signs it."
        if secret:  # It is not repeated, as it may be a secret's value.
            return (
                f"{self.title} has no secret of that name. Give a name, not a value: `hookwell "
                f"secret list` shows them, and {self.scheme.secret_command()} adds one."
            )
        return f"{self.title} has no secret to sign with: run {self.scheme.secret_command()}."

    def keeps_its_key(self, key: Key | None) -> bool:
        """Whether this is a public key whose private half only the sender has."""
        if key is None:
            return False
        scheme = self.scheme.variant(key.secret)
        return scheme.key_pair and not scheme.can_sign(key.secret)

    def missing_key(self, keyring: Keyring) -> Key | None:
        """A newly generated key, if the sender needs one to sign with and has none."""
        keys = keyring.keys_for(self.name)
        if not self.scheme.uses_secret or any(self.scheme.can_sign(key.secret) for key in keys):
            return None
        scheme = self.scheme.variant(keys[0].secret) if keys else self.scheme
        name = OWN_KEY if scheme.key_pair else DEFAULT_SECRET
        return Key(self.name, scheme.generate_secret(), origin=GENERATED, name=name)


def _is_flat(document: Any) -> bool:
    """Whether it can be encoded as a form."""
    values = document.values() if isinstance(document, dict) else ()
    return bool(values) and not any(isinstance(value, (dict, list)) for value in values)


def _fill(template: str) -> str:
    """`{uuid}`, `{hex}`, `{HEX}` and `{digits}` stand for fresh random values."""
    digits = secrets.token_hex(12)
    fresh = {"{uuid}": str(uuid.uuid4()), "{hex}": digits, "{HEX}": digits[:12].upper()}
    fresh["{digits}"] = str(10**8 + secrets.randbelow(2 * 10**9))  # Fits in 32 bits.
    return re.sub("|".join(map(re.escape, fresh)), lambda found: fresh[found[0]], template)
