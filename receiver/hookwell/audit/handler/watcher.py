"""Watching the app's state, which may go on changing after the app has answered."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from hookwell.audit.handler.state import Difference, Pattern, State, exact_difference, parse

POLL = 0.03
SETTLE = 1.0


class Inconclusive(Exception):
    """The state cannot be judged."""

    def __init__(self, evidence: str, fix: str) -> None:
        self.evidence, self.fix = evidence, fix


class Watcher:
    def __init__(
        self, state: Callable[[], object], reset: Callable[[], object] | None, settle: float | None
    ) -> None:
        """Both functions may be async. `settle` is how long no change means that none will come."""
        self._state, self._reset, self.settle = state, reset, settle or SETTLE
        self._promised = settle or 0
        self._started = time.time()
        self._names: Mapping[str, str] = {}
        self._idle: Pattern | None = None
        self.lag = 0.0
        """The longest that the state has taken to change after an answer."""

    @property
    def quiet(self) -> float:
        """Long enough for this app's work to show."""
        return self.settle / 10 + 1.5 * self.lag

    @property
    def vigil(self) -> float:
        """How long to watch after what must change nothing. A first delivery does not show how late
        the app acts on that, so a settling time that the user gave holds in full."""
        return max(self.quiet, self._promised)

    def pattern(self, samples: Sequence[State]) -> Pattern:
        return Pattern(samples, self._started)

    async def reset(self, names: Mapping[str, str] = {}) -> None:
        """`names` stand in for the coming run's ids, which differ from every other run's."""
        if self._reset:
            await _call(self._reset)
        self._names = names

    async def clean_up(self) -> None:
        """Leave the app as a reset leaves it, with no work under way."""
        if self._reset and (self.lag or self._promised):
            with suppress(Inconclusive):
                await self.settled(self.vigil)
        await self.reset()

    async def read(self) -> State:
        return parse(await _call(self._state), self._names, self._started)

    async def learn_idle(self) -> State:
        """Some values, such as an uptime, differ at every look."""
        looks = [await self.read(), await self.read()]
        self._idle = self.pattern(looks)
        return looks[-1]

    def differ(self, one: State, other: State) -> bool:
        idle = self._idle or self.pattern([one])
        return idle.difference(one) != idle.difference(other)

    async def settled(
        self, quiet: float, *, least: float = 0, was: State | None = None, since: float = 0
    ) -> State:
        """The state once it has stood still for `quiet`. We watch for at `least` so long, or,
        given the state that it `was`, for up to that long until it is another.

        `since` is when the app answered, if that was not just now.
        """
        started = changed = since or time.monotonic()
        state = await self.read()
        while True:
            await asyncio.sleep(POLL)
            now, before, state = time.monotonic(), state, await self.read()
            if self.differ(before, state):
                changed, self.lag = now, max(self.lag, now - started)
                if self.lag > 10 * self.settle:
                    raise Inconclusive(
                        f"The state never stops changing:\n{exact_difference(before, state)}",
                        "Leave what changes by itself out of --state, or allow more with --settle.",
                    )
            if was is not None and self.differ(was, state):
                least = 0
            if now >= max(changed + quiet, started + least, started + 1.5 * self.lag):
                return state

    async def reaches(self, pattern: Pattern, hold: float, patience: float) -> Difference:
        """No difference if the state matches after `hold`, or comes to match within `patience`."""
        started = time.monotonic()
        await asyncio.sleep(hold)
        while True:
            waited, difference = time.monotonic() - started, pattern.difference(await self.read())
            if not difference or waited >= patience:
                return difference
            await asyncio.sleep(POLL)


async def _call(function: Callable[[], object]) -> object:
    result = function()
    return await result if inspect.isawaitable(result) else result
