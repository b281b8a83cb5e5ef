"""A summary of each sender, for `hookwell senders` and the table in the docs."""

from typing import Self

from msgspec import Struct

from hookwell.senders import UNKNOWN
from hookwell.senders.catalog import Catalog, built_in
from hookwell.senders.sender import Sender

HEADINGS = ("Name", "Sender", "Scheme", "Where", "Confirmed by")
_SCHEMES = {"ed25519": "Ed25519", "ecdsa": "ECDSA", "jwt": "JWT", "token": "Token"}
_SCHEMES |= {"basic": "Basic", "certificate": "Certificate, not verified", "none": "None"}
_CONFIRMED = {
    "library": "The vendor's library",
    "server": "The vendor's server",
    "documentation": "The vendor's documentation",
    "third parties": "Third parties only",
}


class SenderSummary(Struct, frozen=True):
    name: str
    title: str
    scheme: str
    where: str
    confirmed: str | None
    """None for the user's own senders."""
    source: str
    built_in: bool

    @classmethod
    def of(cls, sender: Sender, *, is_own: bool) -> Self:
        definition = sender.definition
        places = [*sender.scheme.places, *sender.markers]
        where = str(places[0]).removeprefix("header:") if places else "The body"
        where = "The body" if where.startswith("body:") else where
        return cls(
            sender.name,
            sender.title,
            _scheme(sender),
            f"Path {definition.path}" if definition.path else where,
            None if is_own else definition.confirmed,
            "" if is_own else definition.source,
            not is_own,
        )

    @property
    def row(self) -> tuple[str, ...]:
        """The cells under HEADINGS."""
        confirmed = _CONFIRMED.get(self.confirmed or "", "Yours, in the settings")
        confirmed += f", {self.source}" if self.confirmed == "library" else ""
        return self.name, self.title, self.scheme, self.where, confirmed


def listing(senders: Catalog) -> list[SenderSummary]:
    return [SenderSummary.of(senders[n], is_own=senders.is_own(n)) for n in senders if n != UNKNOWN]


def table_rows() -> list[tuple[str, ...]]:
    """The built-in senders, as Markdown cells under HEADINGS."""
    return [(f"`{one.name}`", *one.row[1:]) for one in listing(built_in())]


def _scheme(sender: Sender) -> str:
    definition = sender.definition
    kinds = [definition.verify, *(one.get("verify") for one in definition.variants)]
    hmac = f"HMAC-{definition.algorithm.upper()}"
    names = dict.fromkeys(_SCHEMES.get(kind, hmac) for kind in kinds if kind)
    return " or ".join(names) + (", with the URL" if sender.scheme.signs_url else "")
