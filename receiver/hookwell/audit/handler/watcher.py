"""Reading the app's state, which may go on changing after the app has answered."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from hookwell.audit.handler.state import Difference, Parser, Pattern, State, exact_difference

POLL_INTERVAL = 0.03
SETTLE = 1.0


class Inconclusive(Exception):
    """The state cannot be judged."""

    def __init__(self, evidence: str, fix: str) -> None:
        self.evidence, self.fix = evidence, fix


class Watcher:
    def __init__(
        self, state: Callable[[], object], reset: Callable[[], object] | None, settle: float | None
    ) -> None:
        """Both functions may be async. A state that stays the same for `settle` is final."""
        self._state, self._reset, self.settle = state, reset, settle or SETTLE
        self._given_settle = settle or 0
        self._started = time.time()
        self._parser = Parser(self._started)
        self._placeholders: Mapping[str, str] = {}
        self._idle: Pattern | None = None
        self.lag = 0.0
        """The longest that the state has taken to change after an answer."""

    @property
    def work_time(self) -> float:
        """Long enough for this app's work on an event to show."""
        return self.settle / 10 + 1.5 * self.lag

    @property
    def no_change_time(self) -> float:
        """How long to wait after a request that must change nothing. The app may act on that later
        than on a first delivery, so a --settle that the user gave is waited in full."""
        return max(self.work_time, self._given_settle)

    def pattern(self, samples: Sequence[State]) -> Pattern:
        return Pattern(samples, self._started)

    async def reset(self, ids: Sequence[str] = ()) -> None:
        """`ids` are those of the next run. They read as placeholders, so that runs compare."""
        if self._reset:
            await _call(self._reset)
        self._placeholders = {id: f"‹id-{number}›" for number, id in enumerate(ids, 1)}

    async def clean_up(self) -> None:
        """Let the app finish its work, and reset it."""
        if self._reset and (self.lag or self._given_settle):
            with suppress(Inconclusive):
                await self.settled(self.no_change_time)
        await self.reset()

    async def read(self) -> State:
        return self._parser.parse(await _call(self._state), self._placeholders)

    async def learn_idle(self) -> State:
        """Find the values that differ on every read, such as an uptime. Returns the state."""
        reads = [await self.read(), await self.read()]
        self._idle = self.pattern(reads)
        return reads[-1]

    def differ(self, one: State, other: State) -> bool:
        """Whether they differ in more than those values."""
        idle = self._idle or self.pattern([one])
        return idle.numbered_difference(one) != idle.numbered_difference(other)

    async def settled(
        self,
        still_for: float,
        *,
        at_least: float = 0,
        unless_changed_from: State | None = None,
        answered_at: float = 0,
    ) -> State:
        """Wait until the state has not changed for `still_for` seconds, and return it.

        `at_least` counts from the app's answer, which by default has only just come.
        """
        started = changed = answered_at or time.monotonic()
        state = await self.read()
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            now, before, state = time.monotonic(), state, await self.read()
            if self.differ(before, state):
                changed, self.lag = now, max(self.lag, now - started)
                if self.lag > 10 * self.settle:
                    raise Inconclusive(
                        f"The state never stops changing:\n{exact_difference(before, state)}",
                        "Leave what changes by itself out of --state, or raise --settle.",
                    )
            if unless_changed_from is not None and self.differ(unless_changed_from, state):
                at_least = 0
            if now >= max(changed + still_for, started + at_least, started + 1.5 * self.lag):
                return state

    async def wait_for(self, pattern: Pattern, at_least: float, timeout: float) -> Difference:
        """Wait until the state matches. Returns what still differs at the timeout, if anything."""
        started = time.monotonic()
        await asyncio.sleep(at_least)
        while True:
            waited, difference = time.monotonic() - started, pattern.difference(await self.read())
            if not difference or waited >= timeout:
                return difference
            await asyncio.sleep(POLL_INTERVAL)


async def _call(function: Callable[[], object]) -> object:
    result = function()
    return await result if inspect.isawaitable(result) else result
