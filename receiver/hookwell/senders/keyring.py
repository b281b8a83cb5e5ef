"""Signing secrets in memory."""

import re
from collections.abc import Iterable

from msgspec import Struct

EPOCH = "epoch"
GENERATED = "generated"
ENTERED = "secret set"


class Secret:
    """Text that stays out of logs and tracebacks."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value.strip()

    @classmethod
    def decode(cls, _type: type, value: object) -> "Secret":
        """For msgspec's `dec_hook`."""
        if not isinstance(value, str):
            raise TypeError("Expected `str`")
        return cls(value)

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "Secret(***)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)


class Key(Struct, frozen=True):
    """A sender's secret: for one subscription, or for all that have none of their own."""

    sender: str
    secret: Secret
    subscription: str = ""
    origin: str = ENTERED
    """GENERATED, ENTERED, or the name of an environment variable."""
    retired: tuple[Secret, ...] = ()
    """Earlier secrets. They verify nothing, and only explain a rejection."""


class Keyring:
    def __init__(self, keys: Iterable[Key], subscriptions: Iterable[str] = ()) -> None:
        self.keys = {(key.sender, key.subscription): key for key in keys}
        self.with_own_secret = [subscription for _, subscription in self.keys if subscription]
        self.subscriptions = list(subscriptions)
        """The Epoch subscriptions that the settings name. Empty admits any."""

    def key(self, sender: str, subscription: str = "") -> Key | None:
        return self.keys.get((sender, subscription)) or self.keys.get((sender, ""))


def secret_variable(sender: str) -> str:
    """The environment variable that may hold a sender's secret."""
    if sender == EPOCH:
        return "HOOKWELL_SECRET"
    return "HOOKWELL_SECRET_" + re.sub(r"\W", "_", sender.upper())
