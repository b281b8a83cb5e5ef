"""Judging how the code under test retries."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from hookwell.audit.sender.active import DEFAULT_TIMEOUT, Auditor
from hookwell.audit.sender.cases import choose
from hookwell.audit.sender.result import Audit
from hookwell.audit.sender.trigger import Call
from hookwell.errors import HookwellError, UsageError
from hookwell.testing.reading import seconds
from hookwell.testing.receiver import Receiver

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class Auditing(Receiver):
    last_audit: Audit | None = None

    def audit(
        self,
        trigger: Callable[[], object],
        *,
        cases: str | Iterable[str] = (),
        filter: str = "",
        quiet_for: float | str | None = None,
        timeout: float | str = DEFAULT_TIMEOUT,
    ) -> Audit:
        """Stage one failure after another, and call `trigger` in a thread for each.

        An exception from `trigger` is reported only if nothing arrives, because many senders raise
        when they give up.
        """
        if inspect.iscoroutinefunction(trigger):
            raise UsageError("This trigger is async: use `await hookwell.audit_async(trigger)`.")
        chosen = choose([cases] if isinstance(cases, str) else cases)
        with self.reader() as reader:
            auditor = Auditor(
                self.control,
                reader,
                self._config.settings.senders,
                Call(trigger),
                filter=filter,
                quiet_for=None if quiet_for is None else seconds(quiet_for),
                timeout=seconds(timeout),
            )
            audit = self.last_audit = auditor.audit(chosen)
        if auditor.problem:
            raise HookwellError(auditor.problem)
        return audit

    async def audit_async(self, trigger: Callable[[], object], **options: Any) -> Audit:
        """Like `audit`. If `trigger` returns an awaitable, it is awaited on your event loop."""
        loop = asyncio.get_running_loop()

        async def finish(started: Awaitable[object]) -> None:
            await started

        def fire() -> None:
            if inspect.isawaitable(result := trigger()):
                asyncio.run_coroutine_threadsafe(finish(result), loop).result()

        return await asyncio.to_thread(self.audit, fire, **options)
