"""Senders whose requests cannot be verified: those that sign nothing, and unknown ones."""

import re
from collections.abc import Sequence
from functools import cached_property

from hookwell.model import Request, encode_checks
from hookwell.payload import jsontext
from hookwell.render.text import clip
from hookwell.senders.keyring import Key, Keyring
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes.base import Scheme

_SIGNATURE_HEADER = re.compile(rb"signature|hmac|(^|-)(sig|sign|hash|mac)($|-)", re.IGNORECASE)
_WAYS_AROUND = (
    "Or start with --forward-unverified to pass everything on, or with --accept-unverified only "
    "to answer 200."
)


class Unsigned(Scheme):
    """`verify = "none"`: the user has said that whatever is recognised may come in."""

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
            'nothing. To take its requests unverified, write verify = "none" under '
            f"[senders.{self.sender}] in hookwell.toml.",
            "signature",
        )


class Unknown(Unsigned):
    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        request = message.request
        names = (name for name, _ in request.headers if _SIGNATURE_HEADER.search(name))
        if header := clip(next(names, b"").decode(errors="replace"), 80):
            raise Rejection(
                "unknown-signature",
                f"No known sender signs with {header}. `hookwell learn ID --name NAME --save` "
                "works out its scheme from your secret, and adds it to hookwell.toml as "
                f"[senders.NAME]. {_WAYS_AROUND}",
                "signature",
            )
        raise Rejection(
            "unsigned",
            "It has no signature. If its sender signs nothing, say so in hookwell.toml, under "
            f"[senders.NAME] with path = {jsontext.dump(clip(request.path, 80))} and "
            f'verify = "none". If it sends a token, `hookwell learn` finds it. {_WAYS_AROUND}',
            "signature",
        )
