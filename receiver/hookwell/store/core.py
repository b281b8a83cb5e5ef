"""The state that every part of a running receiver shares."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Self, TypeVar

from hookwell.config.directory import Directory
from hookwell.config.secret_store import SecretStore
from hookwell.config.settings import Settings
from hookwell.control.messages import RuleStatus, Status
from hookwell.errors import HookwellError, StorageError
from hookwell.faults.rules import Rules
from hookwell.model import NOT_WHOLE, State, Verification
from hookwell.outbound.client import Client
from hookwell.senders.keyring import EPOCH
from hookwell.senders.verifier import Verifier
from hookwell.senders.worker import VerifyWorker
from hookwell.store.feed import Change, Feed
from hookwell.store.reader import Reader
from hookwell.store.recorder import ARRIVALS, Recorder
from hookwell.store.schema import EVENTS
from hookwell.store.writer import Batch, Writer

T = TypeVar("T")


class Core:
    recorder: Recorder
    reader: Reader
    """For look-ups by key, which are quick enough for the event loop."""
    client: Client

    def __init__(self, directory: Directory, settings: Settings) -> None:
        self.directory = directory
        self.settings = settings
        self.started = time.time()
        self.url: str | None = None
        """Of the delivery port, once it listens."""
        self.feed = Feed()
        self.rules = Rules()
        self.rules.configure(settings.rules)
        self.secret_store = SecretStore(directory, settings)
        self.secret_store.ensure(settings.senders[EPOCH])
        self.worker = VerifyWorker(self._verifier())
        self.received = 0
        self.storage_problem: str | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self.recovering = asyncio.Lock()
        self.released = asyncio.Event()
        """Set to end every stall that is under way."""

    @classmethod
    @asynccontextmanager
    async def open(cls, directory: Directory, settings: Settings) -> AsyncIterator[Self]:
        EVENTS.prepare(directory.database, check=True)
        core = cls(directory, settings)
        async with AsyncExitStack() as stack:
            writer = Writer.open(directory.database, core._committed)
            core.recorder = Recorder(await stack.enter_async_context(writer))
            core.reader = stack.enter_context(Reader(directory))
            core.client = await stack.enter_async_context(Client())
            stack.push_async_callback(core.worker.close)
            stack.push_async_callback(core._end_tasks)
            core.recorder.interrupt_stalls()
            yield core

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that ends with the receiver, and that cannot fail unheard."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            bug = f"Background work failed with {type(error).__name__}, which is a bug: restart."
            self.feed.notify(str(error) if isinstance(error, HookwellError) else bug)

    async def _end_tasks(self) -> None:
        for task in (tasks := list(self._tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def verifier(self) -> Verifier:
        return self.worker.verifier

    def configure(self, settings: Settings) -> None:
        self.secret_store.configure(settings)
        self.rules.configure(settings.rules)
        self.settings = settings
        self.rekey()
        if not self.rules:
            self.release_stalls()

    def rekey(self) -> None:
        """Verify with the secret_store's secrets as they are now."""
        if self.secret_store.keyring is not self.verifier.keyring:
            self.worker.use(self._verifier())

    def release_stalls(self) -> None:
        self.released.set()
        self.released = asyncio.Event()

    def initial_state(self, finding: Verification) -> State:
        """An attempt's state before it is answered. `failing` means that it may be accepted."""
        if finding.reason is None:
            return "probe" if finding.probe else "failing"
        whole = finding.reason not in NOT_WHOLE
        return "failing" if whole and self.settings.accept_unverified else "rejected"

    def status(self) -> Status:
        settings, keys = self.settings, self.secret_store.keyring.keys
        return Status(
            url=self.url,
            started=self.started,
            revision=self.feed.revision,
            received=self.received,
            rules=[RuleStatus(str(r), r.spec, r.starts, r.ends) for r in self.rules.current()],
            secrets={"/".join(filter(None, name)): key.origin for name, key in keys.items()},
            senders=list(settings.senders),
            subscriptions=settings.subscriptions,
            forward=[*filter(None, [settings.forward]), *(route.to for route in settings.routes)],
            relay=settings.relay,
            accept_unverified=settings.accept_unverified,
            problem=self.storage_problem,
            notices=list(self.feed.notices),
        )

    def _verifier(self) -> Verifier:
        return Verifier(self.settings.senders, self.secret_store.keyring, self.settings.limits.body)

    def _committed(self, batch: Batch, error: StorageError | None) -> None:
        problem = f"{error} Deliveries get 503 until then." if error else None
        if problem != self.storage_problem:
            self.storage_problem = problem
            self.feed.notify(problem or "The database can be written again.")
        if not error and (rows := batch.rows.get(ARRIVALS)):
            self.received += len(rows)
            self.feed.publish(Change("attempt", [row[0] for row in rows]))
