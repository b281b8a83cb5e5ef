"""Keeps a staged failure in place on the receiver, and collects the attempts that get it."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from hookwell.audit.sender.attempts import ObservedAttempt, load
from hookwell.control.client import Control
from hookwell.errors import HookwellError, NotRunning
from hookwell.faults.rules import RuleSpec
from hookwell.store.reader import Reader


class Watcher:
    def __init__(self, control: Control, reader: Reader, rule: RuleSpec) -> None:
        self._reader, self._stream = reader, control.hold_stage(rule)
        self._updates: queue.SimpleQueue[list[int] | HookwellError] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self.attempts: dict[int, ObservedAttempt] = {}

    def __enter__(self) -> Self:
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()
        self._listener.join()

    def _listen(self) -> None:
        with suppress(HookwellError):
            for ids in self._stream:
                self._updates.put(ids)
        self._updates.put(NotRunning("The receiver stopped during the audit."))

    def run_in_background(self, work: Callable[[], None]) -> None:
        """Run it in a thread, and wake `next` when it ends."""

        def run() -> None:
            try:
                work()
            finally:
                self._updates.put([])

        threading.Thread(target=run, daemon=True).start()

    def next(self, timeout: float) -> list[ObservedAttempt]:
        """Wait for something to happen, and return the staged attempts that arrived or ended."""
        ids: list[int] = []
        with suppress(queue.Empty):
            first = self._updates.get(timeout=max(0, timeout))
            for update in [first, *(self._updates.get() for _ in range(self._updates.qsize()))]:
                if isinstance(update, HookwellError):
                    raise update
                ids += update
        if not ids:
            return []
        planned = [attempt for attempt in self._reader.attempts_by_id(ids) if attempt.step]
        staged = [one for one in load(self._reader, planned) if one.run]
        self.attempts |= {one.attempt.id: one for one in staged}
        return staged
