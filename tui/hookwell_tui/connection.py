"""The TUI's connection to the receiver: status updates and commands."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.control.json_client import Stream
from hookwell.control.messages import Status
from hookwell.errors import HookwellError, NotRunning
from hookwell.server.connect import connect
from hookwell_tui.tasks import in_thread

T = TypeVar("T")

RECONNECT_PAUSE = 0.5


class Connection:
    def __init__(self, directory: Directory, sources: Sources) -> None:
        self.directory, self.sources = directory, sources
        self._closed = threading.Event()
        self._stream: Stream[Status] | None = None

    def watch(self, report: Callable[[Status | None], object]) -> None:
        """Until closed, call `report` with each status, or with None if the receiver stops."""
        threading.Thread(target=self._watch, args=(report,), daemon=True).start()

    def _watch(self, report: Callable[[Status | None], object]) -> None:
        reported_down = False
        while not self._closed.is_set():
            with suppress(HookwellError):
                self._stream = Control.find(self.directory).statuses()
                for status in self._stream:
                    if self._closed.is_set():
                        return
                    reported_down = False
                    report(status)
            if not reported_down and not self._closed.is_set():
                report(None)
            reported_down = True
            self._closed.wait(RECONNECT_PAUSE)

    def close(self) -> None:
        self._closed.set()
        if self._stream:
            self._stream.close()

    async def call(self, command: Callable[[Control], T], *, needs_running: bool = False) -> T:
        """Run a command in a thread. Most commands also work while the receiver is stopped."""

        def run() -> T:
            if needs_running and not Address.published(self.directory):
                raise NotRunning("The receiver is not running. Start it with `hookwell serve`.")
            with connect(self.directory, self.sources) as control:
                return command(control)

        return await in_thread(run)
