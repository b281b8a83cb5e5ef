"""Sending to the app under test, and checking it."""

import asyncio
import json
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from hookwell.archive.selection import EventSource, Selection
from hookwell.audit.handler import Check, HandlerVerdict, choose_sender, keyring_for
from hookwell.audit.report import tally, verdict_text
from hookwell.config.destination import Target
from hookwell.errors import HookwellError, UsageError
from hookwell.outbound.messages import Replayed, ReplayRequest, SendAttempt, SendRequest, Signed
from hookwell.testing.receiver import Receiver

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class Details(TypedDict, total=False):
    sender: str
    event: str
    id: str
    subscription: str
    secret: str
    """The name of the secret to sign with."""
    set: Mapping[str, Any]
    """Values to change, such as {"data.partial": True}."""


class CheckOptions(TypedDict, total=False):
    events: EventSource | Sequence[EventSource]
    """Samples, scenarios, files, exports or payloads."""
    state: Callable[[], object]
    """Returns what the events change, such as a query's rows."""
    reset: Callable[[], object]
    sender: str
    subscription: str
    secret: str
    settle: float
    seed: int


class CheckFailed(AssertionError):
    """Its text is the report."""

    def __init__(self, verdicts: list[HandlerVerdict]) -> None:
        report = "\n".join([tally(verdicts), *map(verdict_text, verdicts)])
        # The advice names command-line options. Here they are keyword arguments.
        report = re.sub(r"--(state|reset|settle)\b", r"\1=", report)
        report = report.replace("--secret NAME", "secret=NAME")
        super().__init__(re.sub(r"--event\b", "events=", report))
        self.verdicts = verdicts


class Sending(Receiver):
    def check(self, url: str, **options: Unpack[CheckOptions]) -> list[HandlerVerdict]:
        """Test your handler as `hookwell check` does, and raise CheckFailed if it fails."""
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            raise UsageError("In an async test, write `await hookwell.check_async(...)`.")
        return _raise_if_failed(asyncio.run(self._verdicts(url, options)))

    async def check_async(self, url: str, **options: Unpack[CheckOptions]) -> list[HandlerVerdict]:
        """`state` and `reset` may be async too."""
        return _raise_if_failed(await self._verdicts(url, options))

    async def _verdicts(self, url: str, options: CheckOptions) -> list[HandlerVerdict]:
        rest: dict[str, Any] = dict(options)
        events, named = rest.pop("events", []), rest.pop("sender", None)
        selection, settings = _select(events, named), self._config.settings
        if selection.left_out and not selection.events():
            raise HookwellError(f"There is no genuine event to test with. {selection.left_out[0]}")
        sender = choose_sender(settings.senders, selection, named)
        names = ("FILE" if isinstance(one, Mapping) else str(one) for one in _as_list(events))
        command = shlex.join(["hookwell", "send", *names, *(["--sender", named] if named else [])])
        to = Target().destination(url, settings.destinations)
        if sender.extraction.subscription and settings.subscriptions:
            rest.setdefault("subscription", self.subscription)
        remote = bool(self.directory.remote)
        keyring = keyring_for(sender, self._config.secret_store, self.control, remote=remote)
        plan = Check(to, sender, keyring, selection, command, remote=remote, **rest)
        return [verdict async for verdict in plan.verdicts()]

    def sign(
        self, payload: EventSource, to: str | None = None, **details: Unpack[Details]
    ) -> Signed:
        """Headers and a body to post with your framework's own test client.

        `to` is the URL that your app will see, for a sender that signs it.
        """
        return self.control.sign(_send_request(payload, details, to=to))

    def send(
        self,
        payload: EventSource,
        to: str | None = None,
        *,
        attempts: int | None = None,
        **details: Unpack[Details],
    ) -> SendAttempt:
        """Deliver to your app, or to this receiver, with short waits. Returns the last attempt."""
        request = _send_request(payload, details, to=to, attempts=attempts, time_scale=0.0)
        return list(self.control.send(request))[-1]

    def replay(
        self,
        filter: str = "",
        to: str | None = None,
        *,
        verbatim: bool = False,
        copies: int = 1,
        attempt: int | None = None,
    ) -> list[Replayed]:
        request = ReplayRequest(filter, to=to, verbatim=verbatim, copies=copies, attempt=attempt)
        return list(self.control.replay(request))

    async def send_async(
        self,
        payload: EventSource,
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


def _raise_if_failed(verdicts: list[HandlerVerdict]) -> list[HandlerVerdict]:
    if not all(verdict.passed for verdict in verdicts):
        raise CheckFailed(verdicts)
    return verdicts


def _as_list(events: EventSource | Sequence[EventSource]) -> Sequence[EventSource]:
    return [events] if isinstance(events, str | os.PathLike | Mapping) else events


def _select(events: EventSource | Sequence[EventSource], sender: str | None) -> Selection:
    selection = Selection(sender)
    for what in _as_list(events):
        selection.add(what)
    return selection


def _send_request(payload: EventSource, details: Details, **delivery: Any) -> SendRequest:
    changes: Sequence[tuple[str, Any]] = list(details.get("set", {}).items())
    fields: dict[str, Any] = {**details, "set": [f"{k}={json.dumps(v)}" for k, v in changes]}
    selection = _select(payload, details.get("sender"))
    if selection.unverified or not selection.events():
        raise HookwellError(selection.left_out[-1])
    return SendRequest(events=selection.events(), **fields, **delivery)
