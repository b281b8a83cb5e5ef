"""A real receiver and a local Epoch for your tests. docs/testing.md has recipes."""

import asyncio
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack, overload

from hookwell.config.destination import Target
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.emulator.api import emulating
from hookwell.emulator.client import EpochClient
from hookwell.errors import HookwellError
from hookwell.faults.rules import RuleSpec
from hookwell.filters import EVERYTHING, Filter
from hookwell.model import DEFAULT_SECRET, Attempt, Event, Forward
from hookwell.outbound.messages import Replayed, ReplayRequest, SendAttempt, SendRequest, Signed
from hookwell.outbound.status import QueueStatus
from hookwell.payload import jsontext
from hookwell.render import lines, views
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.keyring import LOCAL_SUBSCRIPTION, Secret, secret_variable
from hookwell.server.background import in_thread
from hookwell.server.receiver import receiving
from hookwell.store.reader import Reader

__all__ = [
    "Attempt",
    "Emulator",
    "Event",
    "Forward",
    "Hookwell",
    "HookwellError",
    "QueueStatus",
    "Replayed",
    "SendAttempt",
    "Signed",
    "WaitTimeout",
]

TIME_SCALE = 0.01
REPORTED = 30
Payload = str | Mapping[str, Any]
"""A sample's name, or a payload of your own."""

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class WaitTimeout(AssertionError):
    """The events did not come. The message lists the nearest misses."""


class Details(TypedDict, total=False):
    sender: str
    event: str
    id: str
    subscription: str
    secret: str
    """The name of the secret to sign with."""
    set: Mapping[str, Any]
    """Values to change, such as {"data.partial": True}."""


class Hookwell:
    """A receiver on a free port, for the length of a `with` block.

    `settings` are those of hookwell.toml, such as `forward=` or `accept_unverified=`.
    """

    url: str
    """Where to deliver."""
    control: Control

    def __init__(self, secret: str | None = None, **settings: Any) -> None:
        self._secret = Secret(secret or secrets.token_hex(32))
        self._settings = {"port": 0} | settings
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.directory = _scratch_directory(stack)
            sources = Sources(self._settings, {secret_variable(DEFAULT_SENDER): self._secret})
            sources.load()  # A mistake in the settings is best reported from this thread.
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

    @property
    def secret(self) -> str:
        """The default sender's secret, which this receiver verifies and signs with."""
        return self._secret.reveal()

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
        if (sender, subscription, name) == (DEFAULT_SENDER, "", DEFAULT_SECRET):
            self._secret = Secret(secret)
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

    def events(self, filter: str = "") -> list[Event]:
        """Every match in any state, oldest first."""
        with Reader(self.directory) as reader:
            return [event for page in reader.stream(Filter(filter)) for event in page]

    def attempts(self, event: Event) -> list[Attempt]:
        with Reader(self.directory) as reader:
            return reader.attempts(event.seq)

    def forwards(self, event: Event) -> list[Forward]:
        with Reader(self.directory) as reader:
            return reader.forwards([event.seq], requests=True)

    @overload
    def wait(self, filter: str = "", *, timeout: float = 5, new: bool = False) -> Event: ...
    @overload
    def wait(
        self, filter: str = "", *, count: int, timeout: float = 5, new: bool = False
    ) -> list[Event]: ...
    def wait(
        self, filter: str = "", *, count: int | None = None, timeout: float = 5, new: bool = False
    ) -> Event | list[Event]:
        """An accepted or recovered event that matches; with `count`, a list of them."""
        waited = self.control.wait(filter, count or 1, timeout, new)
        if not waited.complete:
            found = len(waited.events)
            raise WaitTimeout(
                lines.timeout_report(filter, count or 1, timeout, found, waited.misses)
            )
        with Reader(self.directory) as reader:
            events = reader.events([event["seq"] for event in waited.found()], payloads=True)
        return events[0] if count is None else events

    def sign(self, payload: Payload, **details: Unpack[Details]) -> Signed:
        """Headers and a body to post with your framework's own test client."""
        return self.control.sign(_order(payload, details))

    def send(
        self,
        payload: Payload,
        to: str | None = None,
        *,
        attempts: int | None = None,
        **details: Unpack[Details],
    ) -> SendAttempt:
        """Deliver to your app, or to this receiver, with short waits. Returns the last attempt."""
        order = _order(payload, details, to=to, attempts=attempts, time_scale=0.0)
        return list(self.control.send(order))[-1]

    def replay(
        self,
        filter: str = "",
        to: str | None = None,
        *,
        verbatim: bool = False,
        copies: int = 1,
        attempt: int | None = None,
    ) -> list[Replayed]:
        order = ReplayRequest(filter, to=to, verbatim=verbatim, copies=copies, attempt=attempt)
        return list(self.control.replay(order))

    def clear(self, filter: str = "") -> int:
        return self.control.clear(filter)

    # What may wait on your app has a twin that leaves your event loop running.

    @overload
    async def wait_async(
        self, filter: str = "", *, timeout: float = 5, new: bool = False
    ) -> Event: ...
    @overload
    async def wait_async(
        self, filter: str = "", *, count: int, timeout: float = 5, new: bool = False
    ) -> list[Event]: ...
    async def wait_async(self, filter: str = "", **options: Any) -> Event | list[Event]:
        found: Event | list[Event] = await asyncio.to_thread(self.wait, filter, **options)
        return found

    async def send_async(
        self,
        payload: Payload,
        to: str | None = None,
        *,
        attempts: int | None = None,
        **details: Unpack[Details],
    ) -> SendAttempt:
        return await asyncio.to_thread(self.send, payload, to, attempts=attempts, **details)

    async def replay_async(
        self,
        filter: str = "",
        to: str | None = None,
        *,
        verbatim: bool = False,
        copies: int = 1,
        attempt: int | None = None,
    ) -> list[Replayed]:
        return await asyncio.to_thread(
            self.replay, filter, to, verbatim=verbatim, copies=copies, attempt=attempt
        )

    def report(self) -> str:
        """What has arrived, for a failing test's output."""
        with Reader(self.directory) as reader:
            events = reader.events(reader.find(EVERYTHING, REPORTED)[::-1])
            earlier = reader.count(EVERYTHING) - len(events)
            report = [f"({earlier:,} earlier events are left out)"] if earlier else []
            for event in events:
                attempts = reader.attempts(event.seq, last=10)
                report.append(lines.event_line(views.event_json(event)))
                report.append("    " + " ".join(lines.badge(attempt)[0] for attempt in attempts))
                if explanation := attempts[-1].explanation:
                    report[-1] += f"  {explanation}"
        return "\n".join(report) or "Nothing arrived."


class Emulator(EpochClient):
    """A local Epoch with shortened waits, for the length of a `with` block."""

    def __init__(self, time_scale: float = TIME_SCALE) -> None:
        self._time_scale = time_scale
        self._key = Secret(f"sk-epoch-{secrets.token_hex(24)}")
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            server = emulating(
                _scratch_directory(stack), time_scale=self._time_scale, key=self._key
            )
            super().__init__(stack.enter_context(in_thread(server)).control, self._key)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def api_key(self) -> str:
        return self._key.reveal()

    def connect(self, receiver: Hookwell | Control) -> str:
        return super().connect(receiver.control if isinstance(receiver, Hookwell) else receiver)


def _scratch_directory(stack: ExitStack) -> Directory:
    return Directory(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hookwell-"))))


def _order(payload: Payload, details: Details, **delivery: Any) -> SendRequest:
    changes: Sequence[tuple[str, Any]] = list(details.get("set", {}).items())
    fields: dict[str, Any] = {**details, "set": [f"{k}={jsontext.dump(v)}" for k, v in changes]}
    if isinstance(payload, str):
        return SendRequest(sample=payload, **fields, **delivery)
    return SendRequest(payload=jsontext.dump(dict(payload)), **fields, **delivery)
