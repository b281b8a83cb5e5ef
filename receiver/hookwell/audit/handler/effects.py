"""Judging a handler by its effects: however events are delivered, they must leave the state that
a clean run leaves."""

import itertools
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hookwell.audit.handler.baseline import Baseline
from hookwell.audit.handler.delivery import COPIES, Handler
from hookwell.audit.handler.state import Difference, shown
from hookwell.audit.handler.verdict import HandlerVerdict, said, verdict
from hookwell.audit.handler.watch import Inconclusive, Watch
from hookwell.outbound.client import Answer
from hookwell.outbound.order import Step, shuffled
from hookwell.render.text import plural
from hookwell.senders.message import Message

Trial = list[list[Step]]
"""One run from a reset. The state is compared after each group of steps."""

CLEAN = "state: clean run"
RETRY = "state: retry"
FORGERIES = "state: forgeries"
ORDER = "state: other orders"
CONCURRENT = "state: concurrent copies"
CASES = (CLEAN, RETRY, FORGERIES, ORDER, CONCURRENT)
EXPECTED = "as a clean run"

MOST_ORDERS = 23
"""All the other orders of four events."""
RACES = 3
SHRINK_TIME = 30

_FIXES = {
    RETRY: "Store each event's id under a unique key, in the transaction that acts on it, and skip "
    "an id that is there. Never go by the body or the signature: a retry's may differ.",
    FORGERIES: "Verify the request before you act on it, and before you record its id.",
    ORDER: "Events can come in any order. Work the state out from all that you have seen, or "
    "answer an early event with an error and do not record its id, so that it is retried.",
    CONCURRENT: "Looking an id up and then storing it leaves a gap. Insert it first, under a "
    "unique key, and act in the same transaction only if the insert took.",
}


class Mismatch(NamedTuple):
    steps: list[Step]
    difference: Difference
    refused: dict[int, Answer]


def unknown(case: str, evidence: str, fix: str | None = None, **fields: bool) -> HandlerVerdict:
    return verdict(case, "unknown", evidence, expected=EXPECTED, fix=fix, **fields)


class Effects:
    def __init__(
        self,
        handler: Handler,
        drafts: Sequence[Message],
        watch: Watch,
        *,
        seed: int,
        repeat: Callable[[Sequence[Step]], str],
        progress: Callable[[str], None],
    ) -> None:
        self._handler, self._drafts, self._watch = handler, drafts, watch
        self._seed, self._repeat, self._progress = seed, repeat, progress
        self._baseline = Baseline(handler, drafts, watch)

    async def verdicts(self) -> list[HandlerVerdict]:
        try:
            verdicts = [await self._clean()]
        except Inconclusive as problem:
            rest = (unknown(case, "It needs a clean run to compare with.") for case in CASES[1:])
            return [unknown(CLEAN, problem.evidence, problem.fix, passed=False), *rest]
        # Copies go last, as a slow worker may be busy with them long afterwards.
        for case, trials, passed in self._cases():
            try:
                verdicts.append(await self._judge(case, trials, passed))
            except Inconclusive as problem:
                verdicts.append(unknown(case, problem.evidence, problem.fix, passed=False))
        return verdicts

    async def _clean(self) -> HandlerVerdict:
        baseline, started = self._baseline, time.monotonic()
        self._progress(CLEAN)
        effective = [baseline.names[event] for event in await baseline.learn()]
        lines = [f"changed by {', '.join(dict.fromkeys(effective))}"]
        if others := [name for name in dict.fromkeys(baseline.names) if name not in effective]:
            lines.append(f"Not changed by {', '.join(others)}.")
        lines += shown((await baseline.pattern(baseline.order)).noisy, "Differs between runs: ")
        duration = time.monotonic() - started
        return verdict(CLEAN, "pass", "\n".join(lines), expected="a change", duration=duration)

    def _cases(self) -> Iterator[tuple[str, list[Trial], str]]:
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

        race = [[Step(event, COPIES)] for event in order]
        told = f"the same after {COPIES} copies at once"
        yield CONCURRENT, [race] * (1 if self._watch.lag else RACES), told

    async def _judge(self, case: str, trials: Sequence[Trial], told: str) -> HandlerVerdict:
        if not trials:
            return unknown(case, told)
        started = time.monotonic()
        for number, trial in enumerate(trials, 1):
            self._progress(f"{case}, run {number} of {len(trials)}")
            if mismatch := await self._try(trial):
                self._progress(f"{case}, looking for the smallest cause")
                return self._failure(case, await self._shrink(mismatch), started)
        return verdict(case, "pass", told, expected=EXPECTED, duration=time.monotonic() - started)

    async def _try(self, trial: Trial) -> Mismatch | None:
        baseline, watch = self._baseline, self._watch
        run, steps = await baseline.new_run(), list[Step]()
        for group in trial:
            delivered = _delivered(steps)
            await run.play(group, baseline.order, watch.lag)
            steps += group
            # Only what might act twice, or out of turn, needs watching once it looks right.
            plain = group == [Step(group[0].event)] and group[0].event not in delivered
            patience = watch.settle * (0.3 if self._in_order(steps) and not watch.lag else 1.5)
            patience += watch.quiet + watch.lag * sum(step.copies for step in steps)
            pattern = await baseline.pattern(_delivered(steps))
            if await watch.reaches(pattern, 0 if plain else watch.quiet, patience):
                state = await watch.read()
                # A slow clock looks steady in two quick runs. One more, after this, shows it move.
                await baseline.clean_run(_delivered(steps))
                if difference := (await baseline.pattern(_delivered(steps))).difference(state):
                    return Mismatch(steps, difference, run.refused)
                return await self._try(trial)
        return None

    async def _shrink(self, mismatch: Mismatch) -> Mismatch:
        """Drop steps, many at a time and then fewer, for as long as the state still differs."""
        size, deadline = len(mismatch.steps) // 2, time.monotonic() + SHRINK_TIME
        while size:
            for start in reversed(range(0, len(mismatch.steps), size)):
                fewer = mismatch.steps[:start] + mismatch.steps[start + size :]
                same_kind = self._in_order(fewer) == self._in_order(mismatch.steps)
                if same_kind and not self._is_clean(fewer) and time.monotonic() < deadline:
                    with suppress(Inconclusive):  # These events make no story by themselves.
                        await self._baseline.pattern(_delivered(fewer))
                        mismatch = await self._try([fewer]) or mismatch
            size //= 2
        return mismatch

    def _in_order(self, steps: Sequence[Step]) -> bool:
        delivered = _delivered(steps)
        return delivered == [event for event in self._baseline.order if event in delivered]

    def _is_clean(self, steps: Sequence[Step]) -> bool:
        return self._in_order(steps) and steps == [Step(event) for event in _delivered(steps)]

    def _failure(self, case: str, mismatch: Mismatch, started: float) -> HandlerVerdict:
        names, sender = self._baseline.names, self._handler.sender
        story = ", then ".join(self._told(mismatch.steps))
        lines = [f"differs after {story}", str(mismatch.difference)]
        gave_up = (
            "on every attempt" if sender.retries.waits else f"and {sender.title} never retries"
        )
        lines += (f"{names[e]} got {said(one)}, {gave_up}." for e, one in mismatch.refused.items())
        lines.append(f"Repeat it: {(repeat := self._repeat(mismatch.steps))}")
        fix = _FIXES[case]
        if case == ORDER and not sender.retries.waits:
            fix = fix.partition(", or answer")[0] + ", or ignore what is older than what you have."
        fields = {"fix": fix, "repeat": repeat, "duration": time.monotonic() - started}
        return verdict(case, "fail", "\n".join(lines), expected=EXPECTED, **fields)

    def _told(self, steps: Sequence[Step]) -> Iterator[str]:
        for number, step in enumerate(steps):
            name = self._baseline.names[step.event]
            if step.forgery:
                yield f"a forged {name} ({step.forgery})"
            elif step.copies > 1:
                yield f"{step.copies} copies of {name} at once"
            else:
                yield f"a retry of {name}" if step.event in _delivered(steps[:number]) else name


def _delivered(steps: Sequence[Step]) -> list[int]:
    """The genuine events, in the order of their first attempts."""
    return list(dict.fromkeys(step.event for step in steps if not step.forgery))


def _other_orders(order: list[int], seed: int) -> list[tuple[int, ...]]:
    if len(order) <= 4:
        return list(itertools.permutations(order))[1:]
    dice, orders = random.Random(seed), {tuple(reversed(order)): None}
    while len(orders) < MOST_ORDERS:
        orders[tuple(shuffled(order, dice))] = None
    return list(orders)
