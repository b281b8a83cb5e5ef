"""Routing accepted events into a queue for each destination."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.live import LiveConfig
from hookwell.config.urls import check_url
from hookwell.errors import HookwellError, StorageError, UsageError
from hookwell.filters import Sql
from hookwell.outbound.client import Client, why_unreachable
from hookwell.outbound.messages import GivenUp
from hookwell.outbound.queue import RETRY_PAUSE, Queue
from hookwell.outbound.status import QueueStatus, UnderWay
from hookwell.render.text import plural
from hookwell.store import outbox
from hookwell.store.feed import Change
from hookwell.store.outbox import StoredRoute
from hookwell.store.store import Store
from hookwell.tasks import Tasks

ROUTING_BATCH = 2000
ROUTING_PAUSE = 0.02
"""Under load, the pause makes batches larger, which leaves the writer free for deliveries."""
NO_ROUTE = "its route is gone: restore the route, or run `hookwell forward --drop`"


class Forwarder:
    """A dead or slow app holds up only its own queue."""

    def __init__(self, store: Store, config: LiveConfig, client: Client, tasks: Tasks) -> None:
        self._store, self._config, self._client, self._tasks = store, config, client, tasks
        self._routes = store.reader.routes()
        self._queues: dict[str, Queue] = {}
        self._holds = 0
        self._without_route: set[str] = set()
        self._running = False

    def follow_settings(self) -> None:
        """Use the routes that are in the settings now. A forward that is under way continues."""
        settings, old = self._config.settings, self._routes
        unverified = settings.forward_unverified
        self._routes = [StoredRoute(to.name, when, unverified) for to, when in settings.routes]
        # Events that were accepted before the change still go by the old routes.
        switch = outbox.route(old) if old else []
        switch += *self._moves(old), *outbox.set_routes(self._routes)
        self._store.writer.execute_until_committed(*switch)
        destinations = {to.name: to for to in settings.destinations}
        for name in destinations.keys() - self._queues.keys():
            self._queues[name] = Queue(name, self._store, self._config.worker, self._client)
            self._tasks.spawn(self._queues[name].run())
        for name, queue in self._queues.items():
            queue.set_destination(destinations.get(name))
        if not self._running:
            self._running = True
            self._tasks.spawn(self._route())
        self._tasks.spawn(self._after_switch())

    def _moves(self, old: Sequence[StoredRoute]) -> Iterator[Sql]:
        """If only a route's URL has changed, its waiting events move to the new URL."""
        before, now = ({(r.destination, r.filter) for r in table} for table in (old, self._routes))
        waiting = {(name, filter) for name, filter, _ in self._store.reader.backlogs()}
        for filter in {filter for _, filter in now}:
            new = [name for name, when in now - before if when == filter]
            gone = [name for name, when in before - now if when == filter]
            gone = gone or [name for name, when in waiting - now if when == filter]
            # They stay if the old URL still has a route for every event.
            if len(new) == len(gone) == 1 and (gone[0], "") not in now:
                yield outbox.move(gone[0], new[0], filter)
                if (gone[0], filter) in waiting:
                    self._store.feed.notify(f"The queue for {gone[0]} has moved to {new[0]}.")

    async def _after_switch(self) -> None:
        while self._store.writer.must_still_commit:
            await self._store.writer.flush()
            await asyncio.sleep(RETRY_PAUSE if self._store.problem else 0)
        self._wake_queues()
        without_route = {q.destination: q.waiting for q in self.queues() if q.health == "no-route"}
        for name in without_route.keys() - self._without_route:
            self._store.feed.notify(
                f"{name} has {plural(without_route[name], 'event')} waiting, but {NO_ROUTE}."
            )
        self._without_route = set(without_route)
        self._store.feed.publish(Change("other"))

    def _wake_queues(self) -> None:
        for queue in self._queues.values():
            queue.wake()

    @contextmanager
    def routing_paused(self) -> Iterator[None]:
        """Pause routing, so that new events do not overtake those being recovered."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            self._store.feed.publish(Change("other"))

    async def _route(self) -> None:
        with self._store.feed.listen() as listener:
            while True:
                listener.take()
                try:
                    ready = self._routes and not self._holds
                    if not ready or not (due := self._store.reader.unrouted(ROUTING_BATCH)):
                        await listener.next()
                    else:
                        await self._store.writer.execute(*outbox.route(self._routes, max(due)))
                        self._wake_queues()
                        self._store.feed.publish(Change("other", events=list(due.values())))
                except StorageError:
                    await asyncio.sleep(RETRY_PAUSE)
                await asyncio.sleep(ROUTING_PAUSE)

    def queues(self) -> list[QueueStatus]:
        waiting = dict.fromkeys((route.destination for route in self._routes), 0)
        for name, _, count in self._store.reader.backlogs():
            waiting[name] = waiting.get(name, 0) + count
        return [self._status(name, count) for name, count in waiting.items()]

    def _status(self, name: str, waiting: int) -> QueueStatus:
        if not self._running:
            return QueueStatus(name, "untried", "the receiver is not running", waiting)
        queue = self._queues.get(name)
        if queue is None or queue.to is None:
            return QueueStatus(name, "no-route", NO_ROUTE, waiting)
        status = QueueStatus(name, queue.health, queue.problem, waiting)
        if (forward := queue.current) and (events := self._store.reader.events([forward.event])):
            (event,) = events
            current = UnderWay(event.seq, event.id, event.name, queue.since, forward.tries)
            return replace(status, current=current)
        return status

    async def probe_queues(self) -> list[QueueStatus]:
        """Like `queues`, but also tries to connect to each app that has no event under way."""

        async def probe(status: QueueStatus) -> QueueStatus:
            queue = self._queues.get(status.destination)
            if not queue or not queue.to or queue.current:
                return status
            problem = await why_unreachable(queue.to)
            return replace(status, health="down" if problem else "up", problem=problem)

        return await asyncio.gather(*map(probe, self.queues()))

    async def set_forward(self, to: Destination | None) -> None:
        self._config.set_forward(to)
        self.follow_settings()
        await self._store.writer.flush()
        self._store.feed.notify(
            f"Forwarding to {to.name}." if to else "The forward URL is cleared."
        )

    async def skip(self, url: str | None) -> GivenUp:
        """Give up on the event at the head of a queue."""
        name, why = self._choose(url, "skip").destination, "skipped to unblock the queue"
        queue, reader = self._queues.get(name), self._store.reader
        forward = queue.current if queue else None
        if forward is None or not reader.is_waiting(forward):
            forward = reader.next_forward(name)
        assert forward, "_choose only returns a queue that has events"
        (event,) = reader.events([forward.event])
        await self._store.writer.execute(outbox.give_up(name, why, forward.id))
        skipped = replace(forward, result="error", sent=time.time(), status=None, error=why)
        self._store.feed.publish_forward(skipped)
        return GivenUp(name, 1, event.id)

    async def drop(self, url: str | None) -> GivenUp:
        """Give up on every event in a queue."""
        queue = self._choose(url, "drop")
        name, events = queue.destination, plural(queue.waiting, "event")
        await self._store.writer.execute(outbox.give_up(name, "dropped from the queue"))
        self._store.feed.notify(f"Dropped {events} from the queue for {name}.")
        return GivenUp(name, queue.waiting)

    def _choose(self, url: str | None, verb: str) -> QueueStatus:
        """The queue for that URL, or else the one that is most clearly stuck."""
        waiting = [q for q in self.queues() if q.waiting]
        name = url and Destination(check_url(url)).name
        if name:
            exact = [q for q in waiting if q.destination == url]
            waiting = exact or [
                q for q in waiting if name in (q.destination, q.destination.partition("#")[0])
            ]
        elif verb == "drop":
            waiting = [q for q in waiting if q.health == "no-route"] or waiting
        else:
            waiting = [q for q in waiting if q.health in ("down", "not-ready", "paused")] or waiting
        if not waiting:
            where = f" for {name}" if name else ""
            raise HookwellError(f"No event is waiting{where}, so there is nothing to {verb}.")
        if len(waiting) > 1:
            names = " and ".join(q.destination for q in waiting)
            raise UsageError(f"Events wait for {names}. Name one: `hookwell forward URL --{verb}`.")
        return waiting[0]
