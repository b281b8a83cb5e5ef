"""Clean runs, which deliver each event once and in order. Other runs are compared with them."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Collection, Sequence

from hookwell.audit.handler.delivery import Handler, Run
from hookwell.audit.handler.state import Pattern, State, exact_difference, first_rows
from hookwell.audit.handler.verdict import describe_answer
from hookwell.audit.handler.watcher import Inconclusive, Watcher
from hookwell.outbound.client import Answer
from hookwell.outbound.order import Step
from hookwell.senders.message import Message

MAX_RESETS = 5
FIRST_CHANGE = 3
"""How long the first change to the state may take, as a multiple of --settle."""
LATER_CHANGE = 2


def not_accepted(name: str, answer: Answer) -> Inconclusive:
    evidence = f"{name} got {describe_answer(answer)}"
    return Inconclusive(evidence, "The check needs events that your app answers with a 2xx.")


def no_change() -> Inconclusive:
    return Inconclusive(
        "A clean delivery does not change the state.",
        "Choose events that your app acts on with --event, and have --state print what they "
        "change.\nIf the app works long after it answers, add --settle.",
    )


class Baseline:
    def __init__(self, handler: Handler, drafts: Sequence[Message], watcher: Watcher) -> None:
        self._handler, self._drafts, self._watcher = handler, drafts, watcher
        self.names = [handler.name(draft) for draft in drafts]
        self.order: list[int] = []
        """The events that the app accepts, in an order in which it accepts them."""
        self.invisible: list[int] = []
        """The events that change only values that are ignored."""
        self._states: defaultdict[frozenset[int], list[State]] = defaultdict(list)
        """The states that clean runs left, by the events that had been delivered."""

    async def fresh_start(self) -> Run:
        """Reset until the state stays empty: a worker may still have jobs from the last run."""
        empty = await self.pattern([])
        for _ in range(MAX_RESETS):
            run = await self._new_run()
            if not await self._watcher.wait_for(empty, at_least=0, timeout=0):
                break
            await asyncio.sleep(self._watcher.work_time)
        return run

    async def _new_run(self) -> Run:
        run = Run(self._handler, self._drafts)
        await self._watcher.reset(run.ids)
        return run

    async def learn(self) -> list[int]:
        """Make the first clean runs. Returns the events that change the state."""
        await self._first_run()
        await self.pattern(self.order)
        first, second = self._states[frozenset()][:2]
        added = exact_difference(first, self._states[frozenset(self.order)][0]).extra
        if left := [row for row in added if row in second]:
            evidence = "\n".join(["A reset leaves what the events added:", *first_rows(left, "+ ")])
            raise Inconclusive(evidence, "Have --reset clear that, or leave it out of --state.")
        patterns = [await self.pattern(self.order[:count]) for count in range(len(self.order) + 1)]
        changes = list(zip(self.order, patterns, patterns[1:], strict=False))
        effective = [event for event, old, new in changes if exact_difference(old.rows, new.rows)]
        self.invisible = [
            event for event, old, new in changes if new.differs_only_in_wildcards(old)
        ]
        if not effective:
            raise Inconclusive(
                "What the events change is different in every clean run.",
                "Have --reset clear all that they change, and have --state print a value that is "
                "the same in each run.",
            )
        return effective

    async def _first_run(self) -> None:
        """Find out which events the app accepts, and how long it works after it answers."""
        watcher, run = self._watcher, await self._new_run()
        states = [await watcher.learn_idle()]
        started = answered = time.monotonic()
        queue, postponed, changed = deque(range(len(self._drafts))), set(), False
        while queue:
            (answer,) = await run.send(Step(event := queue.popleft()))
            answered = time.monotonic() if answer.ok else answered
            if answer.ok:
                states.append(await self._first_settled(event, states[-1], changed))
                changed = changed or watcher.differ(states[0], states[-1])
                self.order.append(event)
            elif queue and event not in postponed and answer.status:  # It may be too early.
                postponed.add(event)
                queue.append(event)
            elif answer.status != 404:
                raise not_accepted(self.names[event], answer)
        # An app may record an event at once, and act on it only later.
        rest = started + (FIRST_CHANGE - 0.5) * watcher.settle - answered
        last = await watcher.settled(0, at_least=rest if self.order else 0, answered_at=answered)
        if not changed and not watcher.differ(states[0], last):
            raise no_change()
        # The run counts as a sample only if each state was read after all the work was done.
        complete = watcher.lag < watcher.settle and not watcher.differ(states[-1], last)
        if complete and not run.refused and not postponed:
            self._record(self.order, states)

    async def _first_settled(self, event: int, before: State, changed: bool) -> State:
        """The state after an event in the first run. Only a new kind of event gets a long wait."""
        watcher = self._watcher
        if self.names[event] in (self.names[earlier] for earlier in self.order):
            return await watcher.settled(watcher.work_time)
        wait = (LATER_CHANGE if changed else FIRST_CHANGE) * watcher.settle
        return await watcher.settled(watcher.settle, at_least=wait, unless_changed_from=before)

    async def pattern(self, events: Collection[int]) -> Pattern:
        """The state that a clean run of these events leaves."""
        while len(samples := self._states[frozenset(events)]) < 2:
            await self.clean_run(events)
        pattern = self._watcher.pattern(samples)
        if any(pattern.difference(sample) for sample in samples):
            raise Inconclusive(
                f"Two clean runs leave different states:\n{exact_difference(*samples[-2:])}",
                "Have --reset clear all that the app remembers. If the app works long after it "
                "answers, add --settle.",
            )
        return pattern

    async def clean_run(self, events: Collection[int]) -> None:
        run, order = await self._new_run(), [event for event in self.order if event in events]
        states = [await self._watcher.read()]
        for count, event in enumerate(order, 1):
            (answer,) = await run.send(Step(event))
            if not answer.ok:
                raise Inconclusive(
                    f"In another clean run, {self.names[event]} got {describe_answer(answer)}",
                    "Have --reset clear all that the app remembers.",
                )
            states.append(await self._settled(order[:count]))
        self._record(order, states)

    async def _settled(self, events: Sequence[int]) -> State:
        watcher, known = self._watcher, self._states[frozenset(events)]
        if known:
            pattern = watcher.pattern(known)
            if not await watcher.wait_for(pattern, watcher.lag, watcher.work_time):
                return await watcher.read()
        # A worker that polls for jobs may have been quick only by luck, so it gets the full time.
        still_for = watcher.settle if watcher.lag else 0
        return await watcher.settled(still_for, at_least=0 if known else watcher.work_time)

    def _record(self, order: Sequence[int], states: Sequence[State]) -> None:
        for count, state in enumerate(states):
            self._states[frozenset(order[:count])].append(state)
