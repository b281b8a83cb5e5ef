"""Clean runs: each event once, in order. What they leave is what every other run must leave."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Collection, Sequence

from hookwell.audit.handler.delivery import Handler, Run
from hookwell.audit.handler.state import Pattern, State, exact_difference, shown
from hookwell.audit.handler.verdict import describe_answer
from hookwell.audit.handler.watcher import Inconclusive, Watcher
from hookwell.outbound.client import Answer
from hookwell.outbound.order import Step
from hookwell.senders.message import Message

RESETS = 5
FIRST_CHANGE = 3
"""In settling times, how long the first change may take. Later ones get one less."""


def not_taken(name: str, answer: Answer) -> Inconclusive:
    return Inconclusive(f"{name} got {describe_answer(answer)}", "It needs events that get a 2xx.")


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
        """The events that the app takes, in an order in which it takes them."""
        self.hidden: list[int] = []
        """The events that change only what is ignored."""
        self._states: defaultdict[frozenset[int], list[State]] = defaultdict(list)
        """What clean runs have left, by the events that they had delivered."""

    async def fresh_start(self) -> Run:
        """A worker may still be busy with the last run's copies, which look new after a reset."""
        empty = await self.pattern([])
        for _ in range(RESETS):
            run = await self._new_run()
            if not await self._watcher.reaches(empty, 0, 0):
                break
            await asyncio.sleep(self._watcher.quiet)
        return run

    async def _new_run(self) -> Run:
        run = Run(self._handler, self._drafts)
        await self._watcher.reset({id: f"‹id-{number}›" for number, id in enumerate(run.ids, 1)})
        return run

    async def learn(self) -> list[int]:
        """Returns the events that change the state."""
        await self._first_run()
        await self.pattern(self.order)
        first, second = self._states[frozenset()][:2]
        made = set(exact_difference(first, self._states[frozenset(self.order)][0]).extra)
        if left := [row for row in second if row in made]:
            evidence = "\n".join(["A reset leaves what the events made:", *shown(left, "+ ")])
            raise Inconclusive(evidence, "Have --reset clear that, or leave it out of --state.")
        stages = [self.order[:count] for count in range(len(self.order) + 1)]
        patterns = [await self.pattern(stage) for stage in stages]
        changes = list(zip(self.order, patterns, patterns[1:], strict=False))
        effective = [event for event, old, new in changes if exact_difference(old.rows, new.rows)]
        self.hidden = [event for event, old, new in changes if new.hides(old)]
        if not effective:
            raise Inconclusive(
                "What the events change is different in every clean run.",
                "Have --reset clear all that they change, and --state print a value that repeats.",
            )
        return effective

    async def _first_run(self) -> None:
        """Finds out how long the app works after it answers, and which events it handles."""
        watcher, run = self._watcher, await self._new_run()
        states = [await watcher.learn_idle()]
        started = answered = time.monotonic()
        queue, postponed, changed = deque(range(len(self._drafts))), set(), False
        while queue:
            (answer,) = await run.send(Step(event := queue.popleft()))
            if answer.ok:
                known = self.names[event] in (self.names[earlier] for earlier in self.order)
                least = 0 if known else (FIRST_CHANGE - changed) * watcher.settle
                quiet, answered = watcher.quiet if known else watcher.settle, time.monotonic()
                states.append(await watcher.settled(quiet, least=least, was=states[-1]))
                changed = changed or watcher.differ(states[0], states[-1])
                self.order.append(event)
            elif queue and event not in postponed and answer.status:  # It may be too early.
                postponed.add(event)
                queue.append(event)
            elif answer.status != 404:
                raise not_taken(self.names[event], answer)
        # An app may record an event at once, and act on it only later.
        rest = started + (FIRST_CHANGE - 0.5) * watcher.settle - answered
        last = await watcher.settled(0, least=rest if self.order else 0, since=answered)
        if not changed and not watcher.differ(states[0], last):
            raise no_change()
        complete = watcher.lag < watcher.settle and not watcher.differ(states[-1], last)
        if complete and not run.refused and not postponed:
            self._record(self.order, states)

    async def pattern(self, events: Collection[int]) -> Pattern:
        """What these events leave."""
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
        watcher, run = self._watcher, await self._new_run()
        order, states = [event for event in self.order if event in events], [await watcher.read()]
        for event in order:
            (answer,) = await run.send(Step(event))
            if not answer.ok:
                evidence = (
                    f"In another clean run, {self.names[event]} got {describe_answer(answer)}"
                )
                raise Inconclusive(evidence, "Have --reset clear all that the app remembers.")
            states.append(await self._settled(order[: len(states)]))
        self._record(order, states)

    async def _settled(self, events: Sequence[int]) -> State:
        watcher, known = self._watcher, self._states[frozenset(events)]
        if known and not await watcher.reaches(watcher.pattern(known), watcher.lag, watcher.quiet):
            return await watcher.read()
        # A worker that polls may have been quick only by luck.
        return await watcher.settled(
            watcher.settle if watcher.lag else 0, least=watcher.quiet * (not known)
        )

    def _record(self, order: Sequence[int], states: Sequence[State]) -> None:
        for count, state in enumerate(states):
            self._states[frozenset(order[:count])].append(state)
