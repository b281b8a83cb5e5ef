"""Holding a receiver's stage, and hearing what meets it."""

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
        self._news: queue.SimpleQueue[list[int] | HookwellError] = queue.SimpleQueue()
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
                self._news.put(ids)
        self._news.put(NotRunning("The receiver stopped during the audit."))

    def meanwhile(self, work: Callable[[], None]) -> None:
        """Run it in a thread, and wake `next` when it ends."""

        def run() -> None:
            try:
                work()
            finally:
                self._news.put([])

        threading.Thread(target=run, daemon=True).start()

    def next(self, timeout: float) -> list[ObservedAttempt]:
        """The staged attempts that have come or ended, as soon as anything happens."""
        ids: list[int] = []
        with suppress(queue.Empty):
            first = self._news.get(timeout=max(0, timeout))
            for news in [first, *(self._news.get() for _ in range(self._news.qsize()))]:
                if isinstance(news, HookwellError):
                    raise news
                ids += news
        if not ids:
            return []
        planned = [attempt for attempt in self._reader.attempts_by_id(ids) if attempt.step]
        staged = [one for one in load(self._reader, planned) if one.run]
        self.attempts |= {one.attempt.id: one for one in staged}
        return staged
