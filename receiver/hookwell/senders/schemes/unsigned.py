"""Senders whose requests cannot be verified: those that sign nothing, and unknown ones."""

import re
from collections.abc import Sequence
from functools import cached_property

from hookwell.http_messages import Request
from hookwell.model import encode_checks
from hookwell.payload import jsontext
from hookwell.render.text import clip
from hookwell.senders.keyring import Key, Keyring
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes.base import Scheme

_SIGNATURE_HEADER = re.compile(rb"signature|hmac|(^|-)(sig|sign|hash|mac)($|-)", re.IGNORECASE)
_DIGEST = re.compile(
    rb"(?<![\w+/-])(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64}|[0-9a-fA-F]{96}|[0-9a-fA-F]{128}"
    # Base64 has both cases and more than letters, unlike a name or a word.
    rb"|(?=[\w+/-]*[a-z])(?=[\w+/-]*[A-Z])(?=[\w+/-]*[0-9+=])"
    rb"(?:[\w+/-]{27}=|[\w+/-]{43}=?|[\w+/-]{64}|[\w+/-]{86}(?:==)?))(?![\w+/=-])"
)
"""Hex or base64 with the length of a SHA-1, SHA-256, SHA-384 or SHA-512 digest."""
_NOT_A_SIGNATURE = re.compile(
    rb"id$|trace|span|b3|baggage|correlation|delivery|idempoten|nonce|cookie|etag|^if-|commit"
    rb"|revision|^(content|repr|user|cf|x-forwarded)-|^(digest|host|referer)$|url|uri$|path",
    re.IGNORECASE,
)
"""Headers whose values can look like a digest for other reasons."""
_MAX_HEADERS, _MAX_BYTES = 50, 400
_ALTERNATIVES = (
    "Or start with --forward-unverified to forward everything, or with --accept-unverified to "
    "answer 200 without forwarding."
)


class Unsigned(Scheme):
    """`verify = "none"`: every request that is recognised as this sender's is accepted."""

    checks = ("signature",)
    uses_secret = False

    @cached_property
    def passed(self) -> str:
        return encode_checks({"request": "passed", "signature": "skipped"})

    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        return None, self

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        return message.request


class Certificate(Unsigned):
    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        raise Rejection(
            "unknown-signature",
            f"{self.title} signs with a certificate that must be downloaded, and Hookwell fetches "
            'nothing. To accept its requests unverified, write verify = "none" under '
            f"[senders.{self.sender}] in hookwell.toml.",
            "signature",
        )


def _signature_header(request: Request) -> bytes:
    """The first header that is named like a signature, or else whose value looks like one."""
    for name, _ in request.headers:
        if _SIGNATURE_HEADER.search(name):
            return name
    for name, value in request.headers[:_MAX_HEADERS]:
        if (
            len(value) > 27
            and not _NOT_A_SIGNATURE.search(name)
            and _DIGEST.search(value, 0, _MAX_BYTES)
        ):
            return name
    return b""


class Unknown(Unsigned):
    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        request = message.request
        if header := clip(_signature_header(request).decode(errors="replace"), 80):
            raise Rejection(
                "unknown-signature",
                f"No known sender signs with {header}. `hookwell learn ID --name NAME --save` "
                "works out its scheme from your secret, and adds it to hookwell.toml as "
                f"[senders.NAME]. {_ALTERNATIVES}",
                "signature",
            )
        raise Rejection(
            "unsigned",
            "It has no signature. If its sender signs nothing, say so in hookwell.toml, under "
            f"[senders.NAME] with path = {jsontext.dump(clip(request.path, 80))} and "
            f'verify = "none". If it sends a token, `hookwell learn` finds it. {_ALTERNATIVES}',
            "signature",
        )
