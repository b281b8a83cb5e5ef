"""Signing secrets on disk, with those from the environment laid over them."""

from collections.abc import Mapping

import msgspec

from hookwell.config.directory import Directory
from hookwell.config.settings import Settings
from hookwell.errors import HookwellError, UsageError
from hookwell.render.text import read_text
from hookwell.senders import Sender
from hookwell.senders.keyring import (
    ENTERED,
    EPOCH,
    GENERATED,
    Key,
    Keyring,
    Secret,
    secret_variable,
)

RETIRED_KEPT = 5


class SecretStore:
    def __init__(self, directory: Directory, settings: Settings) -> None:
        self._directory = directory
        self._entered: set[str] = set()  # Senders whose variable a later entry has overruled.
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        keys = self._load()
        for sender in settings.senders.values():
            variable = secret_variable(sender.name)
            if secret := settings.secrets.get(variable):
                _check(sender, secret, variable)
                stored = keys.get((sender.name, ""))
                keys[sender.name, ""] = _replacing(keys, Key(sender.name, secret, "", variable))
                if stored and sender.name in self._entered:  # It is retired, in memory only.
                    keys[sender.name, ""] = _replacing(keys, stored)
        self.keyring = Keyring(keys.values(), settings.subscriptions)

    def enter(self, sender: Sender, secret: Secret, subscription: str = "") -> None:
        """Replace a secret, and retire the one in use until now."""
        _check(sender, secret, "The secret")
        if subscription and sender.name != EPOCH:
            raise UsageError(f"{sender.title} has one secret: leave out --subscription.")
        key = _replacing(self._load(), Key(sender.name, secret, subscription, ENTERED))
        self._save(key)
        if not subscription:
            self._entered.add(sender.name)
        self.configure(self._settings)

    def ensure(self, sender: Sender) -> None:
        """Generate a secret for a sender that has none."""
        if not self.keyring.key(sender.name):
            self._save(Key(sender.name, sender.generate_secret(), origin=GENERATED))
            self.configure(self._settings)

    def _load(self) -> dict[tuple[str, str], Key]:
        path = self._directory.secrets
        if not path.exists():
            return {}
        try:
            keys = msgspec.json.decode(read_text(path), type=list[Key], dec_hook=Secret.decode)
        except msgspec.DecodeError as error:
            raise HookwellError(
                f"{path} is damaged ({error}). Delete it, then run `hookwell secret set` again."
            ) from None
        return Keyring(keys).keys

    def _save(self, key: Key) -> None:
        with self._directory.lock("secrets"):
            keys = self._load()
            if key.origin != GENERATED or (key.sender, "") not in keys:
                keys[key.sender, key.subscription] = key
            content = msgspec.json.encode(list(keys.values()), enc_hook=Secret.reveal)
            self._directory.write(self._directory.secrets, content)


def _replacing(keys: Mapping[tuple[str, str], Key], key: Key) -> Key:
    """The key, with the secrets of the one that it replaces as its retired ones."""
    previous = keys.get((key.sender, key.subscription))
    earlier = (previous.secret, *previous.retired) if previous else ()
    retired = tuple(secret for secret in earlier if secret != key.secret)
    return msgspec.structs.replace(key, retired=retired[:RETIRED_KEPT])


def _check(sender: Sender, secret: Secret, what: str) -> None:
    try:
        if not secret.reveal():
            raise ValueError("it is empty")
        if not secret.reveal().isprintable():
            raise ValueError("it has several lines or a control character")
        sender.key_bytes(secret)
    except ValueError as error:
        raise UsageError(
            f"{what} cannot be used: {error}. Copy the signing secret from {sender.title} again."
        ) from None
