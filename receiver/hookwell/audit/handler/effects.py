"""Judging a handler by its effects: however events are delivered, they must leave the same state
as a clean run."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from hookwell.audit.handler.baseline import Baseline
from hookwell.audit.handler.delivery import Handler
from hookwell.audit.handler.state import exact_difference, first_rows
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

MAX_ORDERS = 23
"""Four events have this many other orders."""
CONCURRENT_COPIES = 10
MIN_RACES, MAX_RACES = 3, 20
"""A race does not go wrong every time, so it is repeated for as long as time allows."""
SHRINK_TIME = 30
MAX_RERUNS = 10
"""How often a trial is rerun because one more value turned out to differ between clean runs."""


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
        effective = await baseline.learn()
        ignored = (await baseline.pattern(baseline.order)).wildcard_rows
        lines = [self._reporter.changed_by(effective)]
        lines += first_rows(ignored, "Differs between runs: ")
        verdicts = [passed(CLEAN, "\n".join(lines), time.monotonic() - started)]
        for case, trials, summary in self._cases():
            try:
                verdict = await self._judge(case, trials, summary)
            except Inconclusive as problem:
                verdict = unknown(case, problem.evidence, fix=problem.fix, passed=False)
            if verdict.verdict == "pass" and baseline.invisible:
                verdict = self._unproven(case, effective)
            verdicts.append(verdict)
        return verdicts

    def _unproven(self, case: str, effective: list[int]) -> HandlerVerdict:
        """A pass proves nothing about an event that changes only values that are ignored."""
        invisible = self._baseline.invisible
        names = ", ".join(dict.fromkeys(self._baseline.names[event] for event in invisible))
        return unknown(
            case,
            f"Everything that {names} changes differs between clean runs, so it is ignored.",
            fix="Have --state also print a value that is the same in each run, such as an amount.",
            passed=effective != invisible,
        )

    def _cases(self) -> Iterator[tuple[str, Iterable[Trial], str]]:
        """Each case with its trials, and what to say if they pass or if there are none."""
        order = self._baseline.order
        # Compare after every retry: a payment and a refund that both count twice would cancel out.
        retries = [*(event for event in order for _ in range(2)), *order[:-1]]
        yield RETRY, [[[Step(event)] for event in retries]], "unchanged by early and late retries"

        # The genuine event follows its forgeries, to show that they did not use up its id.
        if names := list(self._handler.signer.forgeries(lambda: self._drafts[0])):
            trial: Trial = []
            for event in order:
                trial += [Step(event, forgery=name) for name in names], [Step(event)]
            yield FORGERIES, [trial], f"unchanged by {len(names)} kinds of forgery"
        else:
            yield FORGERIES, [], f"{self._handler.sender.title} signs nothing."

        if others := _other_orders(order, self._seed):
            trials = [[[Step(event) for event in other]] for other in others]
            yield ORDER, trials, f"the same in {plural(len(others), 'other order')}"
        else:
            yield ORDER, [], "This needs two events. Add another --event, or use a scenario."

        # Copies go last, as a slow worker may be busy with them long afterwards.
        yield CONCURRENT, self._races(), f"the same after {CONCURRENT_COPIES} copies at once"

    def _races(self) -> Iterator[Trial]:
        deadline = time.monotonic() + self._watcher.settle
        for number in range(1 if self._watcher.lag else MAX_RACES):
            if number < MIN_RACES or time.monotonic() < deadline:
                yield [[Step(event, CONCURRENT_COPIES)] for event in self._baseline.order]

    async def _judge(self, case: str, trials: Iterable[Trial], summary: str) -> HandlerVerdict:
        if trials == []:
            return unknown(case, summary)
        started = time.monotonic()
        for number, trial in enumerate(trials, 1):
            self._progress(f"{case}, run {number}" if number > 1 else case)
            if mismatch := await self._run(trial):
                self._progress(f"{case}, looking for the smallest cause")
                smallest = await self._shrink(mismatch)
                return self._reporter.failed(case, smallest, time.monotonic() - started)
        if case == RETRY and (mismatch := await self._find_regenerated()):
            return self._reporter.regenerated(mismatch, time.monotonic() - started)
        return passed(case, summary, time.monotonic() - started)

    async def _run(self, trial: Trial, reruns: int = MAX_RERUNS) -> Mismatch | None:
        baseline, watcher = self._baseline, self._watcher
        run, steps = await baseline.fresh_start(), list[Step]()
        for group in trial:
            await run.play(group, baseline.order, watcher.lag)
            at_least, timeout = self._waits(steps, group)
            steps += group
            if await watcher.wait_for(await baseline.pattern(delivered(steps)), at_least, timeout):
                state = await watcher.read()
                # A value that changes slowly can be the same in two quick clean runs. Try a third.
                await baseline.clean_run(delivered(steps))
                if difference := (await baseline.pattern(delivered(steps))).difference(state):
                    return Mismatch(steps, difference, run.refused)
                if not reruns:
                    raise Inconclusive(
                        "The state differs in new ways in every run.",
                        "Have --state print less. If the app works long after it answers, add "
                        "--settle.",
                    )
                return await self._run(trial, reruns - 1)
        return None

    def _waits(self, earlier: list[Step], group: list[Step]) -> tuple[float, float]:
        """How long after `group` the state may count as right, and when it counts as wrong."""
        watcher, steps = self._watcher, earlier + group
        must_change_nothing = any(
            step.forgery or step.copies > 1 or step in steps[:number]
            for number, step in enumerate(group, len(earlier))
        )
        # A first delivery is over once its effect shows. So are copies of it, if the app does its
        # work before it answers.
        step = group[0]
        is_first = len(group) == 1 and not step.forgery and step.event not in delivered(earlier)
        at_least = 0 if is_first and (step.copies == 1 or not watcher.lag) else watcher.work_time
        if must_change_nothing and watcher.no_change_time > watcher.work_time:
            at_least = watcher.no_change_time
        # An app may put an early event aside, and come back to it later.
        margin = 0.3 if self._in_order(steps) and not watcher.lag else 1.5
        backlog = watcher.lag * sum(step.copies for step in steps)
        return at_least, watcher.work_time + backlog + margin * watcher.settle

    async def _find_regenerated(self) -> Mismatch | None:
        """Look for a generated value that a retry replaces. Comparing two runs cannot show that,
        so this compares the states before and after a retry in one run."""
        baseline, watcher, order = self._baseline, self._watcher, self._baseline.order
        stages = [order[:count] for count in range(1, len(order) + 1)]
        if not any([(await baseline.pattern(stage)).wildcard_rows for stage in stages]):
            return None
        run = await baseline.fresh_start()
        for stage in stages:
            step, states = Step(stage[-1]), []
            # Unlike a clock, such a value changes with each retry, and then stays the same.
            for steps in ([step], [step], [step], []):
                await run.play(steps, order, watcher.lag)
                await asyncio.sleep(watcher.work_time)
                states.append(await watcher.read())
            if [watcher.differ(*pair) for pair in itertools.pairwise(states)] == [
                True,
                True,
                False,
            ]:
                return Mismatch([*map(Step, stage), step], exact_difference(*states[:2]))
        return None

    async def _shrink(self, mismatch: Mismatch) -> Mismatch:
        """Drop steps, many at a time and then fewer, for as long as the state still differs."""
        size, deadline = len(mismatch.steps) // 2, time.monotonic() + SHRINK_TIME
        while size:
            for start in reversed(range(0, len(mismatch.steps), size)):
                fewer = mismatch.steps[:start] + mismatch.steps[start + size :]
                same_kind = self._in_order(fewer) == self._in_order(mismatch.steps)
                if same_kind and not self._is_clean(fewer) and time.monotonic() < deadline:
                    with suppress(Inconclusive):  # The app may refuse these without the others.
                        await self._baseline.pattern(delivered(fewer))
                        mismatch = await self._run([fewer]) or mismatch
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
    rng, orders = random.Random(seed), {tuple(reversed(order)): None}
    while len(orders) < MAX_ORDERS:
        orders[tuple(shuffled(order, rng))] = None
    return list(orders)
