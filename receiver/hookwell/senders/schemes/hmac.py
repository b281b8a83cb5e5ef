"""An HMAC in a header."""

import base64
import hmac
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from hookwell.errors import UsageError
from hookwell.model import HEADER_NAME, Request
from hookwell.render.units import parse_duration
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.labels import as_label, quoted
from hookwell.senders.message import Field, Message
from hookwell.senders.rejection import Rejection, expired, not_yet_valid
from hookwell.senders.schemes.base import Forgery, Scheme

_SIGNED_PART = re.compile(r"\{([^{}]*)\}")
_SECONDS = re.compile(r"[0-9]{1,15}")
_IN_SIGNATURE = "signature:"
"""As in `signature:t`, for a time that is an entry of the signature's own header."""


class Hmac(Scheme):
    def __init__(self, sender: str, definition: Definition) -> None:
        super().__init__(sender, definition)
        _check(definition)
        self._definition = definition
        self.headers = as_list(definition.header)
        self.proof = f"signature:{self.headers[0]}"
        self._signed = _SIGNED_PART.split(definition.signed)  # Literals and names take turns.
        self._id = Field(as_list(definition.id))
        places = as_list(definition.timestamp)
        in_signature = bool(places) and places[0].startswith(_IN_SIGNATURE)
        self._time_entry = places[0].removeprefix(_IN_SIGNATURE) if in_signature else None
        self._time = Field([] if in_signature else places, all_headers=definition.all_headers)
        self.tolerance = parse_duration(str(definition.tolerance)) if places else None
        self.checks = ("headers", "algorithm", "signature", *(["times"] if places else []))
        # Commas or spaces part the entries, and the prefix may hold either.
        self._entries = re.compile(rf"(?:^|[\s,]){re.escape(definition.prefix)}([^\s,]+)")

    def verify(self, message: Message, keyring: Keyring, now: float) -> Key:
        self.decode(message)
        keys = keyring.keys_for(self.sender)
        timestamp, offered = self._read_headers(message)
        signed = self._signed_bytes(message, timestamp)
        key = next((key for key in keys if self._matching(key.secret, signed, offered)), None)
        if key is None:
            retired = (secret for key in keys for secret in key.retired)
            if any(self._matching(secret, signed, offered) for secret in retired):
                raise self.old_secret(keys)
            raise self.bad_signature(keys)
        if self.tolerance:
            age = now - int(timestamp)
            if age > self.tolerance:
                raise expired(age - self.tolerance)
            if -age > self.tolerance:
                raise not_yet_valid(-age)
        return key

    def _read_headers(self, message: Message) -> tuple[str, list[str]]:
        """The signed time, and the signatures that are of the version we support."""
        definition = self._definition
        names = [*self.headers, *(extra.header for extra in definition.also_signs)]
        header = next(filter(None, map(message.request.header, names)), None)
        if header is None:
            raise Rejection(
                "unsigned",
                f"It has no {self.headers[0]} header: give {self.title} a secret and run "
                f"{self.secret_command()}, or start with --accept-unverified.",
                "headers",
            )
        timestamp = as_label(self._time.read(message))
        if self._time_entry:
            entries = (entry.strip().partition("=") for entry in header.split(","))
            timestamp = next((value for key, _, value in entries if key == self._time_entry), "")
        if self.tolerance and not _SECONDS.fullmatch(timestamp):
            raise Rejection(
                "malformed" if timestamp else "missing-claim",
                f"Its timestamp is {quoted(timestamp) if timestamp else 'missing'}, where "
                f"{self.title} sends Unix seconds: check what stands between the sender and here.",
                "headers",
            )
        if not (offered := self._entries.findall(header)):
            raise Rejection(
                "wrong-algorithm",
                f"Its signature is of an unsupported version ({quoted(header[:12] + '…')}): set "
                f"the sender to HMAC-{definition.algorithm.upper()}, which starts "
                f"{definition.prefix!r}.",
                "algorithm",
            )
        return timestamp, [s.lower() if definition.encoding == "hex" else s for s in offered]

    def _matching(self, secret: Secret, signed: bytes, offered: list[str]) -> bytes | None:
        """The form of the secret that made one of these signatures."""
        for key in self._key_forms(secret):
            expected = self.digest(key, signed).encode()
            if any(hmac.compare_digest(expected, one.encode()) for one in offered):
                return key
        return None

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        definition, timestamp = self._definition, str(int(now))
        message = self._time.write(message, timestamp)
        request, signed = message.request, self._signed_bytes(message, timestamp)
        entries = [f"{self._time_entry}={timestamp}"] if self._time_entry else []
        entries += (definition.prefix + self.digest(key, signed) for key in keys)
        value = (" " if "," in definition.prefix else ",").join(entries)
        present = [name for name in self.headers if request.header(name)]
        unsigned_yet = self.headers if definition.all_headers else self.headers[:1]
        headers = dict.fromkeys(present or unsigned_yet, value)
        for extra in definition.also_signs:
            if not present or request.header(extra.header):
                headers[extra.header] = extra.prefix + self.digest(keys[0], signed, extra.algorithm)
        return request.with_headers(headers)

    def signing_keys(self, original: Message, key: Key, keyring: Keyring) -> list[bytes]:
        """A request that several of our secrets signed, as during a rotation, keeps them all."""
        timestamp, offered = self._read_headers(original)
        signed = self._signed_bytes(original, timestamp)
        first = self._matching(key.secret, signed, offered) or self.key_bytes(key.secret)
        others = keyring.keys_for(self.sender) if len(offered) > 1 else ()
        matching = (self._matching(other.secret, signed, offered) for other in others)
        return list(dict.fromkeys([first, *filter(None, matching)]))

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        draft = new()
        altered = self.sign(draft.with_value(["altered"], True), [key], now)
        yield Forgery(
            "an altered payload",
            "Verify the signature over the whole body, exactly as it came.",
            self.sign(draft, [key], now).with_body(altered.body),
        )
        yield Forgery("no signature", "Refuse a request with no signature.", new().request)

    def _signed_bytes(self, message: Message, timestamp: str) -> bytes:
        id = str(self._id.read(message) or "") if "id" in self._signed[1::2] else ""
        values = {"body": message.request.body, "timestamp": timestamp.encode()}
        values["id"] = id.encode(errors="replace")
        parts = (values[part] if n % 2 else part.encode() for n, part in enumerate(self._signed))
        return b"".join(filter(None, parts))

    def digest(self, key: bytes, signed: bytes, algorithm: str | None = None) -> str:
        digest = hmac.digest(key, signed, algorithm or self._definition.algorithm)
        is_hex = self._definition.encoding == "hex"
        return digest.hex() if is_hex else base64.b64encode(digest).decode()

    def key_bytes(self, secret: Secret) -> bytes:
        if secret.reveal().startswith(("whpk_", "whsk_")):
            raise ValueError("it is an asymmetric key, and only shared secrets are supported")
        return self._key_forms(secret)[0]

    def _key_forms(self, secret: Secret) -> list[bytes]:
        """Some services that hand out an encoded secret sign with its text all the same."""
        definition, text = self._definition, secret.reveal()
        if definition.key == "base64":
            encoded = text.removeprefix(definition.prefix).removeprefix(definition.key_prefix)
            with suppress(ValueError):
                padded = encoded.rstrip("=") + "=" * (-len(encoded.rstrip("=")) % 4)
                if decoded := base64.b64decode(padded, validate=True):
                    return [decoded, text.encode()]
        return [text.encode()]

    def generate_secret(self) -> Secret:
        definition, key = self._definition, secrets.token_bytes(24)
        text = base64.b64encode(key).decode() if definition.key == "base64" else key.hex()
        return Secret(definition.key_prefix + text)


def _check(definition: Definition) -> None:
    if not definition.header:
        raise UsageError(
            'Name the header that holds its signature, as in header = "X-Signature". '
            'If it signs nothing, write verify = "none".'
        )
    for header in as_list(definition.header):
        if not re.fullmatch(HEADER_NAME, header, re.ASCII):
            raise UsageError(f"{header!r} is not the name of a header.")
    parts = set(_SIGNED_PART.findall(definition.signed))
    if "body" not in parts or parts - {"body", "timestamp", "id"}:
        raise UsageError("`signed` must hold {body}, and may hold {timestamp} and {id}.")
    for part in parts - {"body"}:
        if not getattr(definition, part):
            raise UsageError(f'`signed` holds {{{part}}}: add {part} = "header:NAME".')
