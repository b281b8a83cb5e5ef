"""Staging one failure after another, and watching what the sender does."""

import math
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hookwell.audit.sender.attempts import RUN_HEADER, ObservedAttempt
from hookwell.audit.sender.cases import judge
from hookwell.audit.sender.deliveries import Delivery, group
from hookwell.audit.sender.quiet_time import QuietTime
from hookwell.audit.sender.result import Audit
from hookwell.audit.sender.stages import Stage, stages
from hookwell.audit.sender.trigger import Trigger
from hookwell.audit.sender.watcher import Watcher
from hookwell.control.client import Control
from hookwell.errors import HookwellError, UsageError
from hookwell.faults.rules import RuleSpec
from hookwell.filters import Filter, quote
from hookwell.render.units import format_duration
from hookwell.senders import UNKNOWN
from hookwell.senders.sender import Sender
from hookwell.store.reader import Reader

LIMIT = 40
"""Long enough for the longest timeout that is advised."""


@dataclass
class _Run:
    """One firing of the trigger. Times are this process's, as the receiver's clock may differ."""

    stage: Stage
    tag: str = field(default_factory=lambda: secrets.token_hex(6))
    started: float = field(default_factory=time.monotonic)
    heard: float | None = None
    """When the latest attempt came or ended."""
    exited: float | None = None
    ending: str = "The trigger was still running."
    failing: bool = True

    @property
    def idle(self) -> float:
        return time.monotonic() - max(self.started, self.heard or 0, self.exited or 0)


class Auditor:
    def __init__(
        self,
        control: Control,
        reader: Reader,
        senders: Mapping[str, Sender],
        trigger: Trigger | None,
        *,
        filter: str = "",
        quiet_for: float | None = None,
        limit: float = LIMIT,
        tell: Callable[[str], object] = lambda text: None,
    ) -> None:
        """With no trigger, the user is told to fire each event."""
        if limit < 1:
            raise UsageError("A case needs a timeout of at least 1 s.")
        self._control, self._reader, self._senders = control, reader, senders
        self._trigger, self._limit, self._tell = trigger, limit, tell
        self._filter, self._source = Filter(filter).text, ""
        self._patience = QuietTime(senders, quiet_for)
        self._deliveries: list[Delivery] = []
        self._silences: dict[int, tuple[float, bool]] = {}
        """By a delivery's last attempt: how long we listened on, and whether that was enough."""
        self._notes: list[str] = []
        self.problem: str | None = None
        """Why the audit ended early."""

    def audit(self, cases: Sequence[str]) -> Audit:
        opening = RuleSpec(200, self._filter)
        with Watcher(self._control, self._reader, opening) as watch:
            for stage in stages(cases, self._deliveries, self._limit, manual=not self._trigger):
                try:
                    self._play(_Run(stage), watch)
                finally:
                    if self._trigger:
                        self._trigger.stop()
                if self.problem:
                    break
        for one in self._deliveries:
            one.silence, one.over = self._silences.get(one.last.attempt.id, (0, False))
        name = self._deliveries[0].first.event.sender if self._deliveries else ""
        audit = Audit(cases, self._deliveries, self._senders.get(name))
        audit.notes += self._notes
        return audit

    def _play(self, run: _Run, watch: Watcher) -> None:
        self._begin(run, watch)
        current: list[Delivery] = []
        told = ""
        while (left := self._end(run, current) - time.monotonic()) > 0:
            # Woken each second at least, so as to end a failure that has lasted long enough.
            if any(map(self._is_ours, watch.next(min(left, 1)))):
                if not self._trigger and not run.heard:
                    run.started = run.exited = time.monotonic()
                run.heard = time.monotonic()
                current = self._regroup(run, watch)
                self._patience.detached |= bool(run.exited and run.heard > run.exited + 0.2)
            elif run.idle > 2 and 3 < left < math.inf and _awaited(run, current) not in ("", told):
                told = _awaited(run, current)
                self._tell(f"  Waiting up to {format_duration(round(left - 1))} more for {told}")
            if run.failing and self._has_failed_enough(run, current):
                run.failing = False
                self._set(run, "200")
        if not current or not run.heard:
            self.problem = self._nothing_came(run)
            return
        if run.exited is None:
            self._notes.append(f"In the case {run.stage.name}, the trigger did not end in time.")
        if not self._filter and not self._source:
            self._choose_source(current)
        current = self._regroup(run, watch)  # What followed a redirect did not wake us.
        silence = time.monotonic() - run.heard
        for one in current:
            enough = silence >= self._patience.after(one, self._deliveries)
            self._silences[one.last.attempt.id] = silence, enough and run.exited is not None

    def _begin(self, run: _Run, watch: Watcher) -> None:
        stage = run.stage
        self._set(run, f"{stage.step}x{stage.times},200")
        if not (trigger := self._trigger):
            run.exited, self._patience.detached = run.started, True
            self._tell(f"{stage.name}: {stage.doing}. Make the sender fire one event now.")
            return

        def fire() -> None:
            run.ending = trigger.fire()
            run.exited = time.monotonic()

        self._tell(f"{stage.name}: {stage.doing}")
        watch.meanwhile(fire)

    def _set(self, run: _Run, plan: str) -> None:
        headers: dict[str, str | int] = {RUN_HEADER: run.tag}
        headers |= run.stage.headers if run.failing else {}
        self._control.change_stage(RuleSpec(plan, self._filter or self._source, headers=headers))

    def _regroup(self, run: _Run, watch: Watcher) -> list[Delivery]:
        """The deliveries that this run has seen something of."""
        ours = list(filter(self._is_ours, watch.attempts.values()))
        self._deliveries[:] = group(self._reader, ours)
        return [one for one in self._deliveries if one.last.run == run.tag]

    def _has_failed_enough(self, run: _Run, current: Sequence[Delivery]) -> bool:
        if not current:
            return False
        stage, fewest = run.stage, min(len(one.attempts) for one in current)
        # The plan ends by itself for an event that keeps its id, but not for one that does not.
        if fewest > stage.times or time.monotonic() > run.started + self._limit:
            return True
        verdicts = {judge(case, current).verdict for case in stage.until_passed}
        return fewest > 3 and verdicts == {"pass"}

    def _end(self, run: _Run, current: Sequence[Delivery]) -> float:
        """When the run ends unless more happens. The sender gets as long again to recover."""
        if not self._trigger and not run.heard:
            return math.inf
        patience = self._patience
        latest = run.started + 2 * self._limit + patience.least
        if run.exited is None or any(one.last.attempt.outcome == "stalling" for one in current):
            return latest
        if not run.heard:
            return run.exited + patience.for_first
        waits = (patience.after(one, self._deliveries, self._limit) for one in current)
        return min(latest, max(run.heard, run.exited) + max(waits, default=patience.least))

    def _is_ours(self, one: ObservedAttempt) -> bool:
        return self._source in ("", _source(one), _path(one))

    def _choose_source(self, current: Sequence[Delivery]) -> None:
        """From now on, other traffic is answered as usual."""
        sources = {_source(one.first) for one in current}
        retrying = {_source(one.first) for one in current if len(one.attempts) > 1}
        self._source, *others = sorted(retrying or sources)
        if others:
            raise HookwellError(
                "Several senders came at once. Name the one to audit with a filter: "
                f"{' or '.join([self._source, *others[:4]])}."
            )
        ours = [one for one in current if _source(one.first) == self._source]
        if any(_source(attempt) != self._source for one in ours for attempt in one.attempts):
            self._source = _path(ours[0].first)  # Its retries lose what shows their sender.
        if len(sources) > 1:
            self._notes.append(f"Other traffic came too. Only {self._source} was judged.")

    def _nothing_came(self, run: _Run) -> str:
        url, wanted = self._control.address.url, self._filter or self._source
        return (
            f"Nothing{f' matching {wanted}' if wanted else ''} came to {url} in the "
            f"{format_duration(time.monotonic() - run.started)} of the case {run.stage.name}. "
            "The trigger must send a new event there each time; if that takes longer, lengthen "
            f"the quiet time. {run.ending}"
        )


def _awaited(run: _Run, current: Sequence[Delivery]) -> str:
    if any(one.last.attempt.outcome == "stalling" for one in current):
        return ""
    if run.exited is None:
        return "the trigger to end"
    return f"attempt {len(current[0].attempts) + 1}" if current else "the first attempt"


def _source(one: ObservedAttempt) -> str:
    """A filter for the sender of an attempt. Unknown ones can be told apart only by their paths."""
    sender = one.event.sender
    return f"sender:{sender}" + (f" {_path(one)}" if sender == UNKNOWN else "")


def _path(one: ObservedAttempt) -> str:
    return f"path:{quote(one.attempt.path)}"
