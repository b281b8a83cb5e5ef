"""Starting a receiver for a test, and controlling it."""

import os
import secrets
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from hookwell.config.destination import Target
from hookwell.config.directory import Directory
from hookwell.config.live import LiveConfig
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.control.remote import RemoteReceiver
from hookwell.errors import HookwellError, NotRunning, UsageError
from hookwell.faults.rules import RuleSpec
from hookwell.model import DEFAULT_SECRET
from hookwell.outbound.status import QueueStatus
from hookwell.senders import DEFAULT_SENDER, catalog
from hookwell.senders.keyring import GENERATED, LOCAL_SUBSCRIPTION, Secret, secret_variable
from hookwell.server.background import in_thread
from hookwell.server.receiver import receiving
from hookwell.store.reader import Reader

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class Receiver:
    url: str
    """Where to deliver."""
    control: Control

    subscription: str
    """The `sub` of what `send` and `sign` make."""

    def __init__(
        self, secret: str | None = None, *, private: bool = False, **settings: Any
    ) -> None:
        self._private = private
        self._given_secret = Secret(secret) if secret else None
        self._settings = settings
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        environment = {
            n: Secret(v) for n, v in os.environ.items() if n.startswith("HOOKWELL_") and v
        }
        with ExitStack() as stack:
            self.directory = scratch_directory(stack)
            if not self._private and (remote := RemoteReceiver.named_in(environment)):
                self._attach(remote, environment)
            else:
                self._start(stack)
            self.url = str(self.control.address.url)
            self._stack = stack.pop_all()
        return self

    def _start(self, stack: ExitStack) -> None:
        flags = {"port": 0} | self._settings
        # A mistake in the settings is best reported from this thread.
        senders = Sources(flags).load().senders.values()
        # Every sender with a shared secret accepts this form.
        secret = self._given_secret or Secret(f"whsec_{secrets.token_hex(24)}")
        accepting = (s.name for s in senders if s.name == DEFAULT_SENDER or s.scheme.takes(secret))
        sources = Sources(flags, {secret_variable(name): secret for name in accepting})
        receiver = stack.enter_context(in_thread(receiving(self.directory, sources)))
        self.control, self._config = Control(receiver.address), receiver.config
        self.subscription = next(iter(receiver.config.settings.subscriptions), LOCAL_SUBSCRIPTION)

    def _attach(self, remote: RemoteReceiver, environment: Mapping[str, Secret]) -> None:
        """A remote receiver never reveals its secrets, so we use those in our environment."""
        if self._settings:
            names = ", ".join(self._settings)
            raise UsageError(
                f"The receiver at {remote.url} has its own settings. Set {names} there."
            )
        if not (address := remote.address()):
            raise NotRunning(remote.missing)
        self.control = Control(address)
        subscriptions = self.control.status().subscriptions
        known = {name: value for name, value in environment.items() if "SECRET" in name}
        self._config = LiveConfig(
            self.directory, Sources({"subscriptions": subscriptions}, known).load()
        )
        self.directory = Directory(self.directory.path, remote)
        self.subscription = next(iter(subscriptions), LOCAL_SUBSCRIPTION)
        if self._given_secret:
            self.set_secret(self._given_secret.reveal())

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def reader(self) -> Reader:
        return Reader(self.directory)

    @property
    def secret(self) -> str:
        """What this receiver verifies and signs with, for every sender that has no other."""
        return self.secret_for(DEFAULT_SENDER)

    def secret_for(self, sender: str) -> str:
        """The secret or public key to give your app, also after `set_secret` has changed it."""
        chosen, store = (
            catalog.choose(self._config.settings.senders, sender),
            self._config.secret_store,
        )
        key = chosen.signing_key(store.keyring)
        if self.directory.remote and (key is None or key.origin == GENERATED):
            variable = secret_variable(chosen.name)
            raise HookwellError(
                f"A remote receiver does not reveal its secrets. Set {variable} here too."
            )
        secret = key.secret if key else chosen.scheme.generate_secret()
        if key is None:
            self.set_secret(secret.reveal(), sender=chosen.name)
        return chosen.scheme.public_key(secret) or secret.reveal()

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
        if self.directory.remote and (known := self._config.settings.senders.get(sender.lower())):
            self._config.secret_store.enter(known, Secret(secret), subscription, name)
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
            if self.directory.remote:  # It outlives this test, and the rule must not.
                self._stack.callback(self.control.clear_rules)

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


def scratch_directory(stack: ExitStack) -> Directory:
    return Directory(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hookwell-"))))
