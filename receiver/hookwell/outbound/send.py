"""Delivering as a sender does: its timeout, its retries, and a fresh signature each time."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import NamedTuple

from hookwell.config.destination import Destination
from hookwell.config.secret_store import SecretStore
from hookwell.config.settings import Settings
from hookwell.config.urls import destination_url
from hookwell.model import Request
from hookwell.outbound.client import Answer, Client
from hookwell.outbound.messages import SendAttempt, SendRequest
from hookwell.render.mask import mask_url
from hookwell.senders.sender import Sender

LONGEST_WAIT = 4
"""Unless a time scale is given, a longer wait between attempts is cut to this."""


class Delivery(NamedTuple):
    number: int
    request: Request
    answer: Answer
    wait: float | None
    """Until the next attempt, if there is one."""


async def deliver(
    client: Client,
    sender: Sender,
    prepare: Callable[[], tuple[Request, Destination] | None],
    waits: Sequence[float],
) -> AsyncIterator[Delivery]:
    """`prepare` signs each attempt and says where it goes, or calls the delivery off."""
    status = None
    for retry, wait in enumerate([*waits, None]):
        if (prepared := prepare()) is None:
            return
        request, to = prepared
        if retry:
            request = request.with_headers(sender.retries.headers(retry, status))
        answer = await client.send(request, to, sender.retries.timeout)
        yield Delivery(retry + 1, request, answer, None if answer.ok else wait)
        if answer.ok or wait is None:
            return
        status = answer.status
        await asyncio.sleep(wait)


async def send(
    order: SendRequest, to: str, settings: Settings, secret_store: SecretStore
) -> AsyncGenerator[SendAttempt]:
    destination = order.destination(to, settings.destinations)
    sender, draft = order.draft(settings.senders)
    id, name = sender.identity(draft)
    url = mask_url(
        destination_url(destination.url, draft.request)
        if sender.definition.path
        else destination.url
    )
    secret_store.ensure(sender)
    real_waits = sender.retries.waits[: order.attempts and order.attempts - 1]
    scale = order.time_scale
    waits = [min(wait, LONGEST_WAIT) if scale is None else wait * scale for wait in real_waits]

    def prepare() -> tuple[Request, Destination]:
        return sender.sign(
            draft, secret_store.keyring, time.time(), secret=order.secret
        ), destination

    async with Client() as client:
        async for number, _, answer, wait in deliver(client, sender, prepare, waits):
            yield SendAttempt(
                number=number,
                of=len(waits) + 1,
                url=url,
                wait=wait,
                real_wait=None if wait is None else real_waits[number - 1],
                id=id,
                name=name,
                **answer.summary,
            )
