"""Signing secrets: those on disk, and those in the environment, which override them."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from hookwell.config.directory import Directory
from hookwell.config.settings import Settings
from hookwell.errors import HookwellError, UsageError
from hookwell.model import DEFAULT_SECRET
from hookwell.render.mask import MASK
from hookwell.render.text import read_text
from hookwell.senders import UNKNOWN
from hookwell.senders.keyring import ENTERED, GENERATED, Key, Keyring, Secret, secret_variable

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

RETIRED_KEPT = 5
Slots = dict[tuple[str, str, str], Key]


class SecretStore:
    def __init__(self, directory: Directory, settings: Settings) -> None:
        self._directory = directory
        self._entered: set[str] = set()  # Senders whose variable `secret set` has overridden.
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        keys = self._load()
        for name in settings.senders if settings.secrets else ():
            secret = settings.secrets.get(variable := secret_variable(name))
            if secret and (sender := settings.senders[name]).scheme.uses_secret:
                check_secret(sender, secret, variable)
                key = Key(sender.name, secret, "", variable)
                stored = keys.get(key.slot)
                _put(keys, key)
                if stored and sender.name in self._entered:  # It is retired, in memory only.
                    _put(keys, stored)
        self._settings, self.keyring = settings, Keyring(keys.values(), settings.subscriptions)

    def enter(self, sender: "Sender", secret: Secret, subscription: str, name: str) -> bool:
        """Put a secret in its slot. Returns whether that retired another that the user gave."""
        if not sender.scheme.uses_secret:
            raise UsageError(
                "An unknown sender has no secret. `hookwell learn` describes it first."
                if sender.name == UNKNOWN
                else f'{sender.title} has verify = "{sender.definition.verify}", and so no secret.'
            )
        check_secret(sender, secret, "The secret")
        if subscription and not sender.extraction.subscription:
            raise UsageError(
                f"{sender.title} has no subscriptions. For a second secret, use --name."
            )
        if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,39}", name):
            raise UsageError("Use up to 40 letters, digits, dots, - and _ for a secret's name.")
        key = Key(sender.name, secret, subscription, ENTERED, name=name)
        previous = self._find(key.slot)
        self._change(lambda keys: _put(keys, key))
        if not subscription and name == DEFAULT_SECRET:
            self._entered.add(sender.name)
        self.configure(self._settings)
        return previous is not None and previous.origin != GENERATED and previous.secret != secret

    def remove(self, sender: str, subscription: str, name: str) -> None:
        key = self._find((sender, subscription, name))
        if key is None:
            raise HookwellError("There is no such secret. `hookwell secret list` shows them all.")
        if key.origin not in (ENTERED, GENERATED):
            raise HookwellError(f"That secret comes from {key.origin}. Unset that, and restart.")
        self._change(lambda keys: keys.pop(key.slot, None))
        self.configure(self._settings)

    def ensure(self, sender: "Sender") -> None:
        """Generate a secret for a sender that needs one and has none."""
        if key := sender.missing_key(self.keyring):
            self._change(lambda keys: keys.setdefault(key.slot, key))
            self.configure(self._settings)

    def _find(self, slot: tuple[str, str, str]) -> Key | None:
        return next((key for key in self.keyring.keys if key.slot == slot), None)

    def _load(self) -> Slots:
        path = self._directory.secrets
        if not path.exists():
            return {}
        try:
            keys = msgspec.json.decode(read_text(path), type=list[Key], dec_hook=Secret.decode)
        except msgspec.DecodeError as error:
            raise HookwellError(
                f"{path} is damaged ({error}). Delete it, then run `hookwell secret set` again."
            ) from None
        return {key.slot: key for key in keys}

    def _change(self, change: Callable[[Slots], object]) -> None:
        with self._directory.lock("secrets"):
            change(keys := self._load())
            content = msgspec.json.encode(list(keys.values()), enc_hook=Secret.reveal)
            self._directory.write(self._directory.secrets, content)


def _put(keys: Slots, key: Key) -> None:
    """The secrets of the key that it replaces become its retired ones."""
    previous = keys.get(key.slot)
    earlier = (previous.secret, *previous.retired) if previous else ()
    retired = tuple(secret for secret in earlier if secret != key.secret)[:RETIRED_KEPT]
    ours = (
        [*previous.made_up, *[previous.secret] * (previous.origin == GENERATED)] if previous else []
    )
    made_up = tuple(secret for secret in retired if secret in ours)
    keys[key.slot] = msgspec.structs.replace(key, retired=retired, made_up=made_up)


def check_secret(sender: "Sender", secret: Secret, what: str) -> None:
    try:
        if not secret.reveal():
            raise ValueError("it is empty")
        if secret.reveal() == MASK:
            raise ValueError("it is only the mask that stands for one")
        if not secret.reveal().isprintable() and not sender.scheme.key_pair:  # PEM has lines.
            raise ValueError("it has several lines or a control character")
        sender.scheme.key_bytes(secret)
    except ValueError as error:
        wanted = sender.definition.key_name or "the signing secret"
        raise UsageError(
            f"{what} cannot be used: {error}. Copy {wanted} from {sender.title} again."
        ) from None
