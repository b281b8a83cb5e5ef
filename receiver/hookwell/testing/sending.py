"""Sending to the app under test."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from hookwell.outbound.messages import Replayed, ReplayRequest, SendAttempt, SendRequest, Signed
from hookwell.payload import jsontext
from hookwell.testing.receiver import Receiver

Payload = str | Mapping[str, Any]
"""A sample's name, or a payload of your own."""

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


class Sending(Receiver):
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


def _order(payload: Payload, details: Details, **delivery: Any) -> SendRequest:
    changes: Sequence[tuple[str, Any]] = list(details.get("set", {}).items())
    fields: dict[str, Any] = {**details, "set": [f"{k}={jsontext.dump(v)}" for k, v in changes]}
    if isinstance(payload, str):
        return SendRequest(sample=payload, **fields, **delivery)
    return SendRequest(payload=jsontext.dump(dict(payload)), **fields, **delivery)
