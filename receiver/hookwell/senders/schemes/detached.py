"""Schemes whose signature or token is in a header, a query parameter or a field of the body."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

from hookwell.errors import UsageError
from hookwell.http_messages import HEADER_NAME
from hookwell.render.units import parse_duration
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.message import Field, Message, Place
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes.base import Forgery, Scheme


class DetachedScheme(Scheme):
    role = "signature"
    """See `Verification.proof`."""

    def __init__(self, sender: str, definition: Definition) -> None:
        super().__init__(sender, definition)
        headers = as_list(definition.header)
        if not (headers or definition.place):
            raise UsageError(
                f'Name the header that holds its {self.noun}, as in header = "X-Signature". '
                'If it signs nothing, write verify = "none".'
            )
        for header in headers:
            if not re.fullmatch(HEADER_NAME, header, re.ASCII):
                raise UsageError(f"{header!r} is not the name of a header.")
        places = [*(f"header:{header}" for header in headers), *as_list(definition.place)]
        self.location = Field(places, all_headers=definition.all_headers)
        if len(self.location.places) < len(places):
            raise UsageError('`place` is one place, with no braces: write it like "query:token".')
        self.places, first = self.location.places, self.location.places[0]
        self.where = f"{first.name} header" if first.kind == "header" else str(first)
        reported = self.places if self.role == "credential" else self.places[:1]
        proofs = [(self.role, place) for place in reported]
        proofs += (("credential", Place(place)) for place in as_list(definition.mask))
        self.proof = " ".join(f"{role}:{str(one).removeprefix('header:')}" for role, one in proofs)
        self._headers = {header.lower().encode() for header in headers}

    @property
    def is_configured(self) -> bool:
        """Whether the definition has every setting that the scheme needs."""
        return True

    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        return self.authenticate(message, keyring, now), self

    @abstractmethod
    def authenticate(self, message: Message, keyring: Keyring, now: float) -> Key:
        """The key that signed a decoded message, or Rejection."""

    def is_offered(self, message: Message) -> bool:
        return bool(self._read(message))

    def _read(self, message: Message) -> str:
        """The signature or token. The values of a repeated header are joined into one list."""
        headers = message.request.headers
        if values := [value for name, value in headers if name.lower() in self._headers]:
            return b" ".join(values).decode(errors="replace").strip()
        return str(self.location.read(message) or "")

    def _matching_key(
        self, keys: Sequence[Key], matches: Callable[[Secret], object], remark: str = ""
    ) -> Key:
        for key in keys:
            if matches(key.secret):
                return key
        if any(matches(secret) for key in keys for secret in key.retired):
            raise self.old_secret(keys)
        raise self.bad_signature(keys, remark)

    def unsigned(self) -> Rejection:
        return Rejection(
            "unsigned",
            f"It has no {self.where}: give {self.title} a secret and run {self.secret_command()}. "
            f'Or, to accept it without one, write verify = "none" under [senders.{self.sender}] in '
            "hookwell.toml.",
            "headers",
        )

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        bare = new().with_headers({extra.header: None for extra in self.definition.also_signs})
        for place in self.places:
            bare = place.write(bare, "") if place.read(bare) else bare
        yield Forgery(f"no {self.noun}", f"Refuse a request with no {self.noun}.", bare.request)


def read_tolerance(definition: Definition) -> float | None:
    text = str(definition.tolerance)
    return None if text.lower() == "none" else parse_duration(text)


def altered(signed: Message) -> Message:
    return signed.with_value(["altered"], True)
