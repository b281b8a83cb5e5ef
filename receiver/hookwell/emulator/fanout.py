"""Delivering notifications to subscriptions, and logging each attempt."""

import asyncio
import time
import uuid
from collections import defaultdict, deque
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from hookwell.config.destination import Destination
from hookwell.config.urls import is_loopback
from hookwell.emulator import EPOCH
from hookwell.emulator.sender import SENDER
from hookwell.emulator.state import State, Subscription
from hookwell.http_messages import Request, decode_headers
from hookwell.outbound.client import Client
from hookwell.outbound.send import Delivery, deliver
from hookwell.payload import jsontext
from hookwell.render.mask import mask_url
from hookwell.render.units import iso_time
from hookwell.senders.keyring import Key, Keyring
from hookwell.senders.message import Message

AT_ONCE = 32
"""Deliveries under way for each subscription. More wait their turn, in order."""


class Result(msgspec.Struct, frozen=True):
    """How a delivery ended."""

    webhook_id: str
    url: str
    delivered: bool = False
    attempts: int = 0
    status: int | None = None
    error: str | None = None


class _Job(NamedTuple):
    notification_id: str
    draft: Message
    result: asyncio.Future[Result]


class Fanout:
    def __init__(self, state: State, client: Client, time_scale: float, allow_remote: bool) -> None:
        self._state, self._client, self._allow_remote = state, client, allow_remote
        self._waits = [wait * time_scale for wait in SENDER.retries.waits]
        # Held only in memory: Epoch has no durable retry.
        self._queues: defaultdict[str, deque[_Job]] = defaultdict(deque)
        self._workers: defaultdict[str, set[asyncio.Task[None]]] = defaultdict(set)

    def may_reach(self, url: str) -> bool:
        return self._allow_remote or is_loopback(urlsplit(url).hostname)

    def enqueue(
        self, subscription: Subscription, id: str, draft: Message
    ) -> asyncio.Future[Result]:
        job = _Job(id, draft, asyncio.get_running_loop().create_future())
        self._queues[subscription.id].append(job)
        if len(workers := self._workers[subscription.id]) < AT_ONCE:
            workers.add(asyncio.create_task(self._work(subscription)))
        return job.result

    async def verify(self, subscription: Subscription) -> Result:
        """One signed request, with no retry."""
        notification = {
            "id": str(uuid.uuid4()),
            "message": "Verifying this webhook's URL",
            "resource_id": subscription.id,
            "resource_type": "webhook",
            "namespace": "verification",
            "data": {"event": "webhook.verification"},
        }
        draft = SENDER.draft(jsontext.dump(notification))
        return await self._deliver(subscription, str(notification["id"]), draft, verifying=True)

    async def close(self) -> None:
        workers = [worker for workers in self._workers.values() for worker in workers]
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    async def _work(self, subscription: Subscription) -> None:
        queue = self._queues[subscription.id]
        while queue:
            id, draft, result = queue.popleft()
            result.set_result(await self._deliver(subscription, id, draft))
        self._workers[subscription.id].discard(asyncio.current_task())

    async def _deliver(
        self, subscription: Subscription, id: str, draft: Message, verifying: bool = False
    ) -> Result:
        state = self._state
        url = subscription.url

        def prepare() -> tuple[Request, Destination] | None:
            # Looked up for each attempt, so that a rotation or a change reaches retries too.
            nonlocal url
            current = state.subscriptions.get(subscription.id)
            if (
                not current
                or not (verifying or current.receives)
                or not self.may_reach(current.url)
            ):
                return None
            url = current.url
            keyring = Keyring([Key(EPOCH, state.secret(current))], [current.id])
            return SENDER.sign(draft, keyring, time.time()), Destination(url)

        result = Result(subscription.id, url, error="it is inactive, unverified or not on loopback")
        waits = [] if verifying else self._waits
        async for delivery in deliver(self._client, SENDER, prepare, waits):
            record = _log(subscription.id, id, url, delivery)
            logged = state.writer.insert("deliveries", (None, subscription.id, record))
            await asyncio.wait([logged])
            answer = delivery.answer
            result = Result(
                subscription.id, url, answer.ok, delivery.number, answer.status, answer.error
            )
        return result


def _log(subscription: str, notification: str, url: str, delivery: Delivery) -> bytes:
    number, request, answer, wait = delivery
    response = {"status": answer.status, "headers": dict(answer.headers), "body": answer.text}
    headers = dict(decode_headers(request.headers))
    return msgspec.json.encode(
        {
            "id": str(uuid.uuid4()),
            "webhook_id": subscription,
            "notification_id": notification,
            "attempt": number,
            "success": answer.ok,
            "request": {"url": mask_url(url), "headers": headers, "body": request.body.decode()},
            "response": response if answer.status else None,
            "error": None if answer.ok else answer.error or f"answered {answer.status}",
            "duration_ms": round(answer.duration * 1000, 1),
            "created_at": iso_time(answer.sent),
            "next_attempt_at": None if wait is None else iso_time(time.time() + wait),
        }
    )
