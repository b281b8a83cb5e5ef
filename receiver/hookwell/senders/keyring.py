"""Signing secrets in memory."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from hookwell.model import DEFAULT_SECRET
from hookwell.senders import DEFAULT_SENDER

LOCAL_SUBSCRIPTION = "hookwell-local"
"""The subscription that we sign for when no other is known."""
GENERATED = "generated"
ENTERED = "secret set"
OWN_KEY = "own-key"
"""The name of the private key that we generate for a sender that signs with a key pair."""
VERIFY_TOKEN = "verify-token"
"""The name of a secret that only a handshake asks for. It verifies no delivery."""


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
    """One of a sender's secrets: for one subscription, or for all that have none of their own."""

    sender: str
    secret: Secret
    subscription: str = ""
    origin: str = ENTERED
    """GENERATED, ENTERED, or the name of an environment variable."""
    retired: tuple[Secret, ...] = ()
    """Earlier secrets. They verify nothing, and only explain a rejection."""
    name: str = DEFAULT_SECRET
    made_up: tuple[Secret, ...] = ()
    """The retired secrets that we had generated."""

    @property
    def slot(self) -> tuple[str, str, str]:
        """A new secret replaces the one in the same slot."""
        return self.sender, self.subscription, self.name

    @property
    def label(self) -> str:
        """`sender`, then `/subscription` and `:name` where it has them."""
        scope = "/".join(filter(None, (self.sender, self.subscription)))
        return scope if self.name == DEFAULT_SECRET else f"{scope}:{self.name}"


class Keyring:
    def __init__(self, keys: Iterable[Key], subscriptions: Iterable[str] = ()) -> None:
        self.keys = list(keys)
        self.subscriptions = list(subscriptions)
        """The subscriptions in the settings. If there are none, any is accepted."""
        self._by_scope: dict[tuple[str, str], list[Key]] = {}
        self._own: dict[str, list[str]] = {}
        for key in self.keys:
            if key.name == VERIFY_TOKEN:
                continue
            self._by_scope.setdefault((key.sender, key.subscription), []).append(key)
            if key.subscription:
                self._own.setdefault(key.sender, []).append(key.subscription)

    def keys_for(self, sender: str, subscription: str = "") -> Sequence[Key]:
        """The keys that can verify this subscription's requests."""
        return self._by_scope.get((sender, subscription)) or self._by_scope.get((sender, ""), ())

    def signing_key(
        self, sender: str, subscription: str = "", name: str | None = None
    ) -> Key | None:
        """The key of that name, or else the preferred one."""
        return preferred(k for k in self.keys_for(sender, subscription) if name in (None, k.name))

    def has_keys(self, sender: str) -> bool:
        return (sender, "") in self._by_scope or sender in self._own

    def verify_token(self, sender: str) -> Secret | None:
        slot = sender, "", VERIFY_TOKEN
        return next((key.secret for key in self.keys if key.slot == slot), None)

    def own_subscriptions(self, sender: str) -> Sequence[str]:
        """The subscriptions that have secrets of their own."""
        return self._own.get(sender, ())

    def admits(self, sender: str, subscription: str) -> bool:
        return subscription in self.subscriptions or subscription in self.own_subscriptions(sender)

    def usual_subscription(self, sender: str) -> str:
        """The subscription to sign for when the user names none."""
        if self.subscriptions:
            return self.subscriptions[0]
        shared, own = self.signing_key(sender), self.own_subscriptions(sender)
        if own and (shared is None or shared.origin == GENERATED):
            return own[-1]
        return LOCAL_SUBSCRIPTION


def preferred(keys: Iterable[Key]) -> Key | None:
    """An entered key wins over a generated one, and then the default over a named one."""
    return min(keys, key=lambda k: (k.origin == GENERATED, k.name != DEFAULT_SECRET), default=None)


def secret_variable(sender: str) -> str:
    """The environment variable that may hold a sender's secret."""
    if sender == DEFAULT_SENDER:
        return "HOOKWELL_SECRET"
    return "HOOKWELL_SECRET_" + re.sub(r"\W", "_", sender.upper())
