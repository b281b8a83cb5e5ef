"""Judging a handler by its effects: however events are delivered, they must leave the state that
a clean run leaves."""

import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from hookwell.audit.handler.baseline import Baseline
from hookwell.audit.handler.delivery import Handler
from hookwell.audit.handler.state import shown
from hookwell.audit.handler.state_cases import (
    CLEAN,
    CONCURRENT,
    FORGERIES,
    ORDER,
    RETRY,
    Mismatch,
    Reporter,
    delivered,
    passed,
    unknown,
)
from hookwell.audit.handler.verdict import HandlerVerdict
from hookwell.audit.handler.watcher import Inconclusive, Watcher
from hookwell.outbound.order import Step, shuffled
from hookwell.render.text import plural
from hookwell.senders.message import Message

Trial = list[list[Step]]
"""One run from a reset. The state is compared after each group of steps."""

MOST_ORDERS = 23
"""All the other orders of four events."""
RACERS = 10
"""How many copies go at once."""
RACES = 3, 20
"""A race may be lost by luck, so it is run at least and at most so often, as time allows."""
SHRINK_TIME = 30
TRIES = 10
"""Each may only show that one more part of a clock moves, after one more event."""
_HIDDEN = "Have --state also print a value that repeats, such as a count or an amount."
_UNSTEADY = "Have --state print less. If the app works long after it answers, add --settle."


class EffectCheck:
    def __init__(
        self,
        handler: Handler,
        drafts: Sequence[Message],
        watcher: Watcher,
        reporter: Reporter,
        *,
        seed: int,
        progress: Callable[[str], None],
    ) -> None:
        self._handler, self._drafts, self._watcher = handler, drafts, watcher
        self._reporter, self._seed, self._progress = reporter, seed, progress
        self._baseline = Baseline(handler, drafts, watcher)

    async def verdicts(self) -> list[HandlerVerdict]:
        """Raises Inconclusive if there is no clean run to compare with."""
        baseline, started = self._baseline, time.monotonic()
        lines = [self._reporter.changed_by(effective := await baseline.learn())]
        lines += shown((await baseline.pattern(baseline.order)).noisy, "Differs between runs: ")
        verdicts = [passed(CLEAN, "\n".join(lines), time.monotonic() - started)]
        for case, trials, told in self._cases():
            try:
                verdicts.append(await self._judge(case, trials, told))
            except Inconclusive as problem:
                verdicts.append(unknown(case, problem.evidence, fix=problem.fix, passed=False))
        if not baseline.hidden:
            return verdicts
        # A failure stands, but a pass may be owed to what is ignored.
        names = ", ".join(dict.fromkeys(baseline.names[event] for event in baseline.hidden))
        doubt = f"All that {names} changes differs between clean runs, and so is ignored."
        shows = effective != baseline.hidden
        return [
            unknown(one.case, doubt, fix=_HIDDEN, passed=shows)
            if one.verdict == "pass" and one.case != CLEAN
            else one
            for one in verdicts
        ]

    def _cases(self) -> Iterator[tuple[str, Iterable[Trial], str]]:
        """Each with its trials, and with what to say if they pass or if there are none."""
        order = self._baseline.order
        # Each retry is compared at once: a payment and a refund that both count twice cancel out.
        retries = [*(event for event in order for _ in range(2)), *order[:-1]]
        yield RETRY, [[[Step(event)] for event in retries]], "unchanged by early and late retries"

        # The genuine event follows its forgeries, which must not have used up its id.
        if names := list(self._handler.signer.forgeries(self._drafts[0])):
            groups = (([Step(e, forgery=name) for name in names], [Step(e)]) for e in order)
            told = f"unchanged by {len(names)} kinds of forgery"
            yield FORGERIES, [list(itertools.chain(*groups))], told
        else:
            yield FORGERIES, [], f"{self._handler.sender.title} signs nothing."

        orders = [[[Step(event) for event in other]] for other in _other_orders(order, self._seed)]
        told = f"the same in {plural(len(orders), 'other order')}"
        yield ORDER, orders, told if orders else "It needs two events: add --event, or a scenario."

        # Copies go last, as a slow worker may be busy with them long afterwards.
        yield CONCURRENT, self._races(), f"the same after {RACERS} copies at once"

    def _races(self) -> Iterator[Trial]:
        least, most = (1, 1) if self._watcher.lag else RACES
        deadline = time.monotonic() + self._watcher.settle
        for number in range(most):
            if number < least or time.monotonic() < deadline:
                yield [[Step(event, RACERS)] for event in self._baseline.order]

    async def _judge(self, case: str, trials: Iterable[Trial], told: str) -> HandlerVerdict:
        if trials == []:
            return unknown(case, told)
        started = time.monotonic()
        for number, trial in enumerate(trials, 1):
            self._progress(f"{case}, run {number}" if number > 1 else case)
            if mismatch := await self._try(trial):
                self._progress(f"{case}, looking for the smallest cause")
                smallest = await self._shrink(mismatch)
                return self._reporter.failed(case, smallest, time.monotonic() - started)
        return passed(case, told, time.monotonic() - started)

    async def _try(self, trial: Trial, tries: int = TRIES) -> Mismatch | None:
        baseline, watcher = self._baseline, self._watcher
        run, steps = await baseline.fresh_start(), list[Step]()
        for group in trial:
            await run.play(group, baseline.order, watcher.lag)
            steps += group
            hold, patience = self._waits(steps, len(group))
            pattern = await baseline.pattern(delivered(steps))
            if await watcher.reaches(pattern, hold, patience):
                state = await watcher.read()
                # A slow clock looks steady in two quick runs. One more, after this, shows it move.
                await baseline.clean_run(delivered(steps))
                if difference := (await baseline.pattern(delivered(steps))).difference(state):
                    return Mismatch(steps, difference, run.refused)
                if tries == 1:
                    raise Inconclusive("The state differs in new ways in every run.", _UNSTEADY)
                return await self._try(trial, tries - 1)
        return None

    def _waits(self, steps: Sequence[Step], new: int) -> tuple[float, float]:
        """After the last `new` steps: how long to wait before the state may count as right, and
        how long before it counts as wrong."""
        watcher, last = self._watcher, steps[-1]
        # An event's first delivery is over once its effect shows. So are copies of it, in an app
        # that does its work before it answers.
        first = new == 1 and not last.forgery and last.event not in delivered(steps[:-1])
        hold = 0 if first and (last.copies == 1 or not watcher.lag) else watcher.quiet
        added = enumerate(steps[-new:], len(steps) - new)
        if any(one.forgery or one.copies > 1 or one in steps[:n] for n, one in added):
            hold = watcher.vigil if watcher.vigil > watcher.quiet else hold
        # An app may put an early event aside, and come back to it.
        prompt = self._in_order(steps) and not watcher.lag
        backlog = watcher.lag * sum(step.copies for step in steps)
        return hold, watcher.quiet + backlog + watcher.settle * (0.3 if prompt else 1.5)

    async def _shrink(self, mismatch: Mismatch) -> Mismatch:
        """Drop steps, many at a time and then fewer, for as long as the state still differs."""
        size, deadline = len(mismatch.steps) // 2, time.monotonic() + SHRINK_TIME
        while size:
            for start in reversed(range(0, len(mismatch.steps), size)):
                fewer = mismatch.steps[:start] + mismatch.steps[start + size :]
                same_kind = self._in_order(fewer) == self._in_order(mismatch.steps)
                if same_kind and not self._is_clean(fewer) and time.monotonic() < deadline:
                    with suppress(Inconclusive):  # These events make no story by themselves.
                        await self._baseline.pattern(delivered(fewer))
                        mismatch = await self._try([fewer]) or mismatch
            size //= 2
        return mismatch

    def _in_order(self, steps: Sequence[Step]) -> bool:
        events = delivered(steps)
        return events == [event for event in self._baseline.order if event in events]

    def _is_clean(self, steps: Sequence[Step]) -> bool:
        return self._in_order(steps) and steps == [Step(event) for event in delivered(steps)]


def _other_orders(order: list[int], seed: int) -> list[tuple[int, ...]]:
    if len(order) <= 4:
        return list(itertools.permutations(order))[1:]
    dice, orders = random.Random(seed), {tuple(reversed(order)): None}
    while len(orders) < MOST_ORDERS:
        orders[tuple(shuffled(order, dice))] = None
    return list(orders)
