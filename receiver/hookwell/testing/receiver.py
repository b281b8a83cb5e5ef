"""Starting a receiver for a test, and steering it."""

import secrets
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from hookwell.config.destination import Target
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.faults.rules import RuleSpec
from hookwell.model import DEFAULT_SECRET
from hookwell.outbound.status import QueueStatus
from hookwell.senders import DEFAULT_SENDER, catalog
from hookwell.senders.keyring import LOCAL_SUBSCRIPTION, Secret, secret_variable
from hookwell.senders.sender import Sender
from hookwell.server.background import in_thread
from hookwell.server.receiver import receiving
from hookwell.store.reader import Reader

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class Receiver:
    url: str
    """Where to deliver."""
    control: Control

    def __init__(self, secret: str | None = None, **settings: Any) -> None:
        self._secret = Secret(
            secret or f"whsec_{secrets.token_hex(24)}"
        )  # Every scheme takes this form.
        self._secrets: dict[str, Secret] = {}
        self._settings = {"port": 0} | settings
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.directory = scratch_directory(stack)
            # A mistake in the settings is best reported from this thread.
            senders = self._senders = Sources(self._settings).load().senders
            self._secrets = {
                name: self._secret
                for name, sender in senders.items()
                if name == DEFAULT_SENDER or _takes(sender, self._secret)
            }
            variables = {secret_variable(name): self._secret for name in self._secrets}
            sources = Sources(self._settings, variables)
            receiver = stack.enter_context(in_thread(receiving(self.directory, sources)))
            self.url, self.control = str(receiver.address.url), Control(receiver.address)
            self.subscription = next(
                iter(receiver.config.settings.subscriptions), LOCAL_SUBSCRIPTION
            )
            """The `sub` of what `send` and `sign` make."""
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def reader(self) -> Reader:
        return Reader(self.directory)

    @property
    def secret(self) -> str:
        """What this receiver verifies and signs with, for every sender that has no other."""
        return self._secret.reveal()

    def secret_for(self, sender: str) -> str:
        """The secret to give your app, also after `set_secret` has changed one sender's."""
        chosen = catalog.choose(self._senders, sender)
        if chosen.name not in self._secrets:
            self.set_secret(chosen.scheme.generate_secret().reveal(), sender=chosen.name)
        return self._secrets[chosen.name].reveal()

    def set_secret(
        self,
        secret: str,
        *,
        sender: str = DEFAULT_SENDER,
        subscription: str = "",
        name: str = DEFAULT_SECRET,
    ) -> int:
        """Returns how many rejected events the new secret recovered."""
        entered = self.control.enter_secret(Secret(secret), sender, subscription, name)
        if not subscription and name == DEFAULT_SECRET:
            self._secrets[sender.strip().lower()] = Secret(secret)
            self._secret = self._secrets[DEFAULT_SENDER]
        return entered.recovered

    def respond(
        self,
        plan: str | int | None,
        *,
        when: str = "",
        probability: float = 1,
        seed: int | None = None,
        after: float | str = 0,
        lasts: float | str | None = None,
        headers: Mapping[str, str | int] | None = None,
        body: str | None = None,
    ) -> None:
        """Add a fault rule. None drops them all."""
        if plan is None:
            self.control.clear_rules()
        else:
            rule = RuleSpec(plan, when, probability, seed, after, lasts, dict(headers or {}), body)
            self.control.add_rule(rule)

    def forward(
        self,
        to: str | None,
        *,
        headers: Mapping[str, str] | None = None,
        insecure: bool | None = None,
        ca_file: str | Path | None = None,
    ) -> None:
        """Forward to this URL from now on. None stops that."""
        ca = str(ca_file) if ca_file else None
        target = Target(to=to, headers=dict(headers or {}), insecure=insecure, ca_file=ca)
        self.control.set_forward(None if to is None else target)

    def queues(self) -> list[QueueStatus]:
        """Each destination's health, backlog and event under way."""
        return self.control.queues()

    def skip(self, destination: str | None = None) -> None:
        """Give up on the event that blocks a queue."""
        self.control.skip(destination)

    def drop(self, destination: str | None = None) -> int:
        """Give up on all that waits in a queue. Returns how many."""
        return self.control.drop(destination).count

    def clear(self, filter: str = "") -> int:
        return self.control.clear(filter)


def _takes(sender: Sender, secret: Secret) -> bool:
    try:
        return sender.scheme.uses_secret and bool(sender.scheme.key_bytes(secret))
    except ValueError:
        return False


def scratch_directory(stack: ExitStack) -> Directory:
    return Directory(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hookwell-"))))
