"""What HMAC and key-pair signatures share. Subclasses supply the algorithm."""

import hashlib
import re
import secrets
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hookwell.errors import HookwellError, UsageError
from hookwell.http_messages import Request
from hookwell.payload import jsontext
from hookwell.senders import public_url
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.labels import as_label, quoted
from hookwell.senders.message import Field, Message, Place
from hookwell.senders.rejection import Rejection, expired, not_yet_valid
from hookwell.senders.schemes import encodings
from hookwell.senders.schemes.base import Forgery
from hookwell.senders.schemes.detached import DetachedScheme, altered, read_tolerance
from hookwell.senders.schemes.signed_text import SignedText, is_form

_IN_SIGNATURE = "signature:"
"""As in `signature:t`, for a time that is an entry of the signature's own header.

With no key after it, the time is the first entry.
"""


class SignedRequest(NamedTuple):
    """A request with the signatures and the timestamp that it carries."""

    message: Message
    timestamp: str
    signatures: list[str]
    urls: list[str]
    """The URLs that it may have been signed for."""


class Signature(DetachedScheme):
    def __init__(self, sender: str, definition: Definition) -> None:
        super().__init__(sender, definition)
        self._text = SignedText(definition)
        self.covers_body, self.signs_url = self._text.covers_body, "url" in self._text.parts
        places = as_list(definition.timestamp)
        in_signature = bool(places) and places[0].startswith(_IN_SIGNATURE)
        self._time_prefix = None
        if in_signature:
            key = places[0].removeprefix(_IN_SIGNATURE).strip()
            self._time_prefix = key and f"{key}="
        self._time = Field([] if in_signature else places, all_headers=definition.all_headers)
        self.tolerance = read_tolerance(definition) if places else None
        self.checks = ("headers", "algorithm", "signature", *(["times"] if self.tolerance else []))
        self._body_hash = Place(definition.body_hash) if definition.body_hash else None
        if self._body_hash and not (
            str(self._body_hash) in self._text.places
            or (self._body_hash.kind == "query" and {"url", "path"} & set(self._text.parts))
        ):
            raise UsageError("`body_hash` proves nothing unless `signed` covers its place.")
        self._nonce = Place(definition.nonce) if definition.nonce else None
        self._entries = entry_pattern(definition.prefix, definition.separator)
        self._times = entry_pattern(self._time_prefix or "", definition.separator)

    @abstractmethod
    def _matching(self, secret: Secret, text: bytes, signatures: list[str]) -> bytes | None:
        """The key, derived from this secret, that made one of these signatures."""

    @abstractmethod
    def _signature(self, key: bytes, text: bytes) -> bytes: ...

    @abstractmethod
    def _algorithm(self) -> str: ...

    # Verifying

    def is_offered(self, message: Message) -> bool:
        return bool(self._entries.search(self._read(message)))

    def authenticate(self, message: Message, keyring: Keyring, now: float) -> Key:
        keys, signed = keyring.keys_for(self.sender), self._parse(message)
        remark = _url_remark(signed.urls[0]) if self.signs_url else ""
        key = self._matching_key(keys, lambda secret: self._match(secret, signed), remark)
        if self._body_hash and not self._body_hash_matches(message, self._body_hash):
            raise Rejection(
                "bad-signature",
                f"The body does not match the signed hash in {self._body_hash}: check whether a "
                "proxy changes the body.",
                "signature",
            )
        if self.tolerance:
            signed_at = encodings.read_time(signed.timestamp, self.definition.timestamp_format)
            age = now - (signed_at or 0)
            if age > self.tolerance:
                raise expired(age - self.tolerance)
            if -age > self.tolerance:
                raise not_yet_valid(-age)
        return key

    def _body_hash_matches(self, message: Message, place: Place) -> bool:
        if (stated := place.read(message)) is None:
            return not message.request.body or self._signs_fields_of(message)
        return str(stated).lower() == hashlib.sha256(message.request.body).hexdigest()

    def _signs_fields_of(self, message: Message) -> bool:
        return "fields" in self._text.parts and is_form(message)

    def _match(self, secret: Secret, signed: SignedRequest) -> tuple[bytes, str] | None:
        """The key and the URL that it was signed with."""
        for url in signed.urls:
            text = self._text.build(signed.message, signed.timestamp, url)
            if key := self._matching(secret, text, signed.signatures):
                return key, url
        return None

    def _parse(self, message: Message) -> SignedRequest:
        definition, value = self.definition, self._read(message)
        if not (signatures := self._entries.findall(value)):
            raise self._no_signature(message, value)
        timestamp = self._read_timestamp(message, value) if definition.timestamp else ""
        if not self.is_configured:
            raise Rejection("bad-signature", self._endpoint_id_advice(), "signature")
        urls = [""]
        if self.signs_url:
            urls = public_url.candidates(message.request, definition.public_url)
        return SignedRequest(message, timestamp, signatures, urls)

    def _no_signature(self, message: Message, value: str) -> Rejection:
        """An empty header counts as unsigned: some senders send one when they have no secret."""
        values = [(value, self.definition.prefix)]
        for older in self.definition.also_signs:
            values.append((message.request.header(older.header) or "", older.prefix))
        other = next((text for text, prefix in values if text not in ("", prefix)), "")
        if not other:
            return self.unsigned()
        return Rejection(
            "wrong-algorithm",
            f"Its signature is of an unsupported version ({quoted(other[:12] + '…')}): set the "
            f"sender to {self._algorithm()}, which starts {self.definition.prefix!r}.",
            "algorithm",
        )

    def _read_timestamp(self, message: Message, value: str) -> str:
        timestamp, format = as_label(self._time.read(message)), self.definition.timestamp_format
        if self._time_prefix is not None:
            timestamp = next(iter(self._times.findall(value)), "")
        if not timestamp or (self.tolerance and encodings.read_time(timestamp, format) is None):
            raise Rejection(
                "malformed" if timestamp else "missing-claim",
                f"Its timestamp is {quoted(timestamp) if timestamp else 'missing'}, where "
                f"{self.title} sends {encodings.TIME_FORMATS[format]}: check whether a proxy "
                "changes it.",
                "headers",
            )
        return timestamp

    @property
    def is_configured(self) -> bool:
        return bool(self.definition.endpoint_id) or "endpoint_id" not in self._text.parts

    def _endpoint_id_advice(self) -> str:
        return (
            "Its signature covers the id of your endpoint: in hookwell.toml, write "
            f'endpoint_id = "ID" under [senders.{self.sender}].'
        )

    # Signing

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        return self._signed(message, keys, now).request

    def _signed(self, message: Message, keys: Sequence[bytes], now: float) -> Message:
        definition = self.definition
        if not self.is_configured:
            raise HookwellError(self._endpoint_id_advice())
        timestamp = encodings.write_time(now, definition.timestamp_format)
        message, url = self._prepared(message, timestamp), ""
        if self.signs_url:
            url = message.url or public_url.candidates(message.request, definition.public_url)[0]
            url = public_url.to_sign(url, definition.public_url)
        text = self._text.build(message, timestamp, url)
        parts = [] if self._time_prefix is None else [self._time_prefix + timestamp]
        parts += (
            definition.prefix + encodings.encode(self._signature(key, text), definition.encoding)
            for key in keys
        )
        separator = definition.separator or (" " if "," in definition.prefix else ",")
        return self.location.overwrite(
            self._also_signed(message, keys[0], text), separator.join(parts)
        )

    def _prepared(self, message: Message, timestamp: str) -> Message:
        """A copy with the timestamp, nonce and body hash filled in."""
        is_number = timestamp.isdecimal() and type(self._time.read(message)) is not str
        message = self._time.overwrite(
            message, jsontext.Number(timestamp) if is_number else timestamp
        )
        if self._nonce:
            message = self._nonce.write(message, secrets.token_hex(25))
        if self._body_hash and message.request.body and not self._signs_fields_of(message):
            digest = hashlib.sha256(message.request.body).hexdigest()
            message = self._body_hash.write(message, digest)
        return message

    def _also_signed(self, message: Message, key: bytes, text: bytes) -> Message:
        return message

    def signing_keys(self, original: Message, key: Key, keyring: Keyring) -> list[bytes]:
        """If several secrets signed the request, as during a rotation, sign with them all."""
        matches, first = [], self.key_bytes(key.secret)
        with suppress(Rejection):  # Another variant signed it.
            signed = self._parse(original)
            first = (self._match(key.secret, signed) or (first,))[0]
            others = keyring.keys_for(self.sender) if len(signed.signatures) > 1 else ()
            matches = [self._match(k.secret, signed) for k in others if self.can_sign(k.secret)]
        return list(dict.fromkeys([first, *(match[0] for match in matches if match)]))

    def signed_url(self, original: Message, keyring: Keyring) -> str | None:
        if not self.signs_url:
            return None
        signed, keys = self._parse(original), keyring.keys_for(self.sender)
        matches = (self._match(one, signed) for key in keys for one in (key.secret, *key.retired))
        return next((match[1] for match in matches if match), None)

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        signed = self._signed(new(), [key], now)
        if self.covers_body:
            fix = "Verify the signature over the whole body, exactly as it came."
            yield Forgery("an altered payload", fix, altered(signed).request)
        else:
            place = next(iter(self._text.places.values()))
            forged = place.write(signed, f"{place.read(signed) or ''}0")
            fix = f"Verify the signature, which covers {place.name}."
            yield Forgery("an altered signed field", fix, forged.request)
        yield from super().forgeries(new, key, now)


def entry_pattern(prefix: str, separator: str | None) -> re.Pattern[str]:
    """Finds the values that follow this prefix in a list, with or without quotes around them."""
    breaks = rf"\s,;{re.escape(separator or '')}"
    return re.compile(rf'(?:^|[{breaks}]){re.escape(prefix)}"?([^"{breaks}]+)')


def _url_remark(url: str) -> str:
    return (
        f" It signs the URL too: if it was not sent to {as_label(url.partition('?')[0])}, set "
        "`public_url` in hookwell.toml."
    )
