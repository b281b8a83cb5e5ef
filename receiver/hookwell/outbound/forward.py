"""Passing genuine events on to the user's app: queued in order, or relayed in line."""

import asyncio
import time
from contextlib import suppress
from typing import Literal

from hookwell.config.live import LiveConfig
from hookwell.config.settings import Settings
from hookwell.config.urls import destination_url, same_server
from hookwell.errors import HookwellError, StorageError, UsageError
from hookwell.filters import EVERYTHING, Filter
from hookwell.model import CONNECTION_HEADERS, Forward, NewAttempt, Reply, Request
from hookwell.outbound.client import Answer, Client, is_listening
from hookwell.store import outbox
from hookwell.store.feed import Change, Feed
from hookwell.store.store import Store
from hookwell.tasks import Tasks

ROUTED_AT_ONCE = 2000
ROUTING_PAUSE = 0.02
"""Under load, routing in larger batches leaves the writer to the senders."""
RETRY_PAUSE = 0.5
EXPIRY_MARGIN = 15
"""A signature with less time than this left is renewed, as the app may allow no leeway."""


def routes(settings: Settings, own_url: str) -> list[tuple[str, Filter]]:
    table = [(route.to, Filter(route.when)) for route in settings.routes]
    if settings.forward:
        table.append((settings.forward, EVERYTHING))
    for destination, _ in table:
        if same_server(destination, own_url):
            raise UsageError(f"{destination} is Hookwell itself. Forward to your app's port.")
    return table


def as_forward(
    answer: Answer,
    event: int,
    kind: Literal["forward", "relay", "replay"],
    destination: str,
    signed_afresh: bool = False,
    id: int = 0,
) -> Forward:
    return Forward(
        id=id,
        event=event,
        kind=kind,
        destination=destination,
        result="ok" if answer.ok else "error",
        sent=answer.sent,
        signed_afresh=signed_afresh,
        **answer.summary,
    )


async def relay(
    store: Store, config: LiveConfig, client: Client, arrival: NewAttempt
) -> Forward | None:
    """Put the app's own answer in the attempt."""
    destination = config.settings.forward or ""
    url = destination_url(destination, arrival.request)
    answer = await client.send(arrival.request, url, timeout=None)
    headers = (header for header in answer.headers if header[0].lower() not in CONNECTION_HEADERS)
    arrival.status = answer.status or 502
    arrival.reply = Reply(tuple(headers), answer.body) if answer.status else None
    stored = store.reader.attempts_by_id([arrival.id])
    return as_forward(answer, stored[0].event, "relay", destination) if stored else None


class Forwarder:
    """One queue for each destination, so that a dead or slow app holds up only itself."""

    def __init__(self, store: Store, config: LiveConfig, client: Client, tasks: Tasks) -> None:
        self._store = store
        self._config = config
        self._client = client
        self._tasks = tasks
        self._routes: list[tuple[str, Filter]] = []
        self._workers: dict[str | None, asyncio.Task[None]] = {}
        self._queued = Feed()

    def follow(self, table: list[tuple[str, Filter]]) -> None:
        """Use these routes from now on. A forward under way to one that stays goes on."""
        self._routes = table
        destinations = {destination for destination, _ in table}
        self._store.writer.execute_until_committed(*outbox.follow(destinations))
        for name in self._workers.keys() - destinations:
            self._workers.pop(name).cancel()
        for destination in destinations - self._workers.keys():
            self._workers[destination] = self._tasks.spawn(self._work_through(destination))
        if destinations:
            self._workers[None] = self._tasks.spawn(self._route())

    async def _route(self) -> None:
        with self._store.feed.listen() as listener:
            await self._store.writer.flush()
            while True:
                listener.take()
                try:
                    if not (seqs := self._store.reader.unrouted(ROUTED_AT_ONCE)):
                        await listener.next()
                        continue
                    queueing = (outbox.route(*route, seqs) for route in self._routes)
                    await self._store.writer.execute(*queueing, outbox.routed(seqs))
                except StorageError:
                    await asyncio.sleep(RETRY_PAUSE)
                    continue
                self._queued.publish(Change("other"))
                self._store.feed.publish(Change("other", events=seqs))
                await asyncio.sleep(ROUTING_PAUSE)

    async def _work_through(self, destination: str) -> None:
        was_down = False
        with self._queued.listen() as listener:
            while True:
                listener.take()
                try:
                    if (queued := self._store.reader.next_forward(destination)) is None:
                        await listener.next()
                        continue
                    forward, is_down = await self._send(queued)
                except HookwellError:  # It was just deleted, or the database has a problem.
                    await asyncio.sleep(RETRY_PAUSE)
                    continue
                if is_down != was_down:
                    down = f"is down ({forward.error}). Events wait for it, in order."
                    self._store.feed.notify(f"{destination} {down if is_down else 'is back.'}")
                was_down = is_down
                await (asyncio.sleep(RETRY_PAUSE) if is_down else self._record(forward))

    async def _send(self, queued: Forward) -> tuple[Forward, bool]:
        """The forward as it went, and whether the app is down."""
        events = self._store.reader.events([queued.event])
        if not events:
            raise HookwellError("That event has just been deleted.")
        stored = self._store.reader.request(events[0])
        request = await self._fresh(stored)
        url = destination_url(queued.destination, stored)
        # No timeout: the app may be sitting on a breakpoint, and must not get the event twice.
        answer = await self._client.send(request, url, timeout=None)
        is_down = answer.status is None and not (answer.connected and await is_listening(url))
        afresh = request is not stored
        forward = as_forward(answer, queued.event, "forward", queued.destination, afresh, queued.id)
        return forward, is_down

    async def _fresh(self, request: Request) -> Request:
        """The stored bytes, unless their signature ran out or its secret changed meanwhile."""
        finding = await self._config.worker.verify(request, time.time() + EXPIRY_MARGIN)
        if finding.reason not in ("expired", "old-secret", "bad-signature"):
            return request
        verifier = self._config.verifier
        sender = verifier.recognise(request)
        if not verifier.keyring.key(sender.name):
            return request
        return await asyncio.to_thread(
            lambda: sender.sign(verifier.draft(request), verifier.keyring, time.time())
        )

    async def _record(self, forward: Forward) -> None:
        """The app has the event now, so its result is kept until the database takes it."""
        while True:
            with suppress(StorageError):
                await self._store.writer.execute(outbox.finish(forward))
                break
            await asyncio.sleep(RETRY_PAUSE)
        self._store.feed.publish(Change("forward", forward=forward))
