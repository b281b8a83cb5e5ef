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

DEFAULT_TIMEOUT = 40
"""Longer than the longest request timeout that Standard Webhooks advises."""


@dataclass
class _Run:
    """One call of the trigger. Times are by our clock, since a remote receiver's may differ."""

    stage: Stage
    tag: str = field(default_factory=lambda: secrets.token_hex(6))
    started: float = field(default_factory=time.monotonic)
    last_heard: float | None = None
    """When the latest attempt arrived or ended."""
    exited: float | None = None
    """When the trigger ended."""
    trigger_result: str = "The trigger was still running."
    failing: bool = True

    @property
    def idle(self) -> float:
        return time.monotonic() - max(self.started, self.last_heard or 0, self.exited or 0)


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
        timeout: float = DEFAULT_TIMEOUT,
        progress: Callable[[str], object] = lambda text: None,
    ) -> None:
        """With no trigger, the user is asked to send each event."""
        if timeout < 1:
            raise UsageError("A case needs a timeout of at least 1 s.")
        self._control, self._reader, self._senders = control, reader, senders
        self._trigger, self._timeout, self._progress = trigger, timeout, progress
        self._filter = Filter(filter).text
        self._source = ""
        """With no filter from the user, one for the sender that the first stage found."""
        self._quiet_time = QuietTime(senders, quiet_for)
        self._deliveries: list[Delivery] = []
        self._silences: dict[int, tuple[float, bool]] = {}
        """`Delivery.silence` and `Delivery.finished`, by the id of the delivery's last attempt."""
        self._notes: list[str] = []
        self.problem: str | None = None
        """Why the audit ended early."""

    def audit(self, cases: Sequence[str]) -> Audit:
        initial_rule = RuleSpec(200, self._filter)
        with Watcher(self._control, self._reader, initial_rule) as watcher:
            for stage in stages(cases, self._deliveries, self._timeout, manual=not self._trigger):
                try:
                    self._run_stage(_Run(stage), watcher)
                finally:
                    if self._trigger:
                        self._trigger.stop()
                if self.problem:
                    break
        for one in self._deliveries:
            one.silence, one.finished = self._silences.get(one.last.attempt.id, (0, False))
        name = self._deliveries[0].first.event.sender if self._deliveries else ""
        audit = Audit(cases, self._deliveries, self._senders.get(name))
        audit.notes += self._notes
        return audit

    def _run_stage(self, run: _Run, watcher: Watcher) -> None:
        self._start(run, watcher)
        current: list[Delivery] = []
        announced = ""
        while (left := self._deadline(run, current) - time.monotonic()) > 0:
            # Wake at least once a second, to stop failing when the timeout has passed.
            if any(map(self._is_audited, watcher.next(min(left, 1)))):
                if not self._trigger and not run.last_heard:
                    run.started = run.exited = time.monotonic()
                run.last_heard = time.monotonic()
                current = self._regroup(run, watcher)
                self._quiet_time.detached |= bool(run.exited and run.last_heard > run.exited + 0.2)
            elif run.idle > 2 and 3 < left < math.inf:
                what, more = _waiting_for(run, current), format_duration(round(left - 1))
                if what and what != announced:
                    self._progress(f"  Waiting up to {more} more for {what}")
                    announced = what
            if run.failing and self._has_failed_enough(run, current):
                run.failing = False
                self._set_plan(run, "200")
        if not current or not run.last_heard:
            self.problem = self._no_request_message(run) if run.stage.required else None
            return
        if run.exited is None:
            self._notes.append(f"In the case {run.stage.name}, the trigger did not end in time.")
        if not self._filter and not self._source:
            self._choose_source(current)
        current = self._regroup(run, watcher)  # A followed redirect does not wake the loop.
        silence = time.monotonic() - run.last_heard
        for one in current:
            enough = silence >= self._quiet_time.after(one, self._deliveries)
            # A service that is fired from its dashboard often retries only after minutes.
            if not self._trigger and self._quiet_time.may_retry_much_later(one, self._deliveries):
                enough = False
            self._silences[one.last.attempt.id] = silence, enough and run.exited is not None

    def _start(self, run: _Run, watcher: Watcher) -> None:
        stage = run.stage
        self._set_plan(run, f"{stage.step}x{stage.times},200")
        if not (trigger := self._trigger):
            run.exited, self._quiet_time.detached = run.started, True
            self._progress(f"{stage.name}: {stage.description}. Send one event now.")
            return

        def fire() -> None:
            run.trigger_result = trigger.fire()
            run.exited = time.monotonic()

        self._progress(f"{stage.name}: {stage.description}")
        watcher.run_in_background(fire)

    def _set_plan(self, run: _Run, plan: str) -> None:
        headers: dict[str, str | int] = {RUN_HEADER: run.tag}
        headers |= run.stage.headers if run.failing else {}
        self._control.change_stage(RuleSpec(plan, self._filter or self._source, headers=headers))

    def _regroup(self, run: _Run, watcher: Watcher) -> list[Delivery]:
        """Group all attempts again, and return the deliveries whose latest one is in this run."""
        audited = list(filter(self._is_audited, watcher.attempts.values()))
        self._deliveries[:] = group(self._reader, audited)
        return [one for one in self._deliveries if one.last.run == run.tag]

    def _has_failed_enough(self, run: _Run, current: Sequence[Delivery]) -> bool:
        if not current:
            return False
        stage, fewest = run.stage, min(len(one.attempts) for one in current)
        # The plan ends by itself for an event that keeps its id, but not for one that does not.
        if fewest > stage.times or time.monotonic() > run.started + self._timeout:
            return True
        verdicts = {judge(case, current).verdict for case in stage.until_passed}
        return fewest > 3 and verdicts == {"pass"}

    def _deadline(self, run: _Run, current: Sequence[Delivery]) -> float:
        """When the run ends if nothing more happens.

        At the latest, that is after one timeout of failing and another for the sender to finish.
        """
        if not self._trigger and not run.last_heard:
            return math.inf
        quiet_time = self._quiet_time
        latest = run.started + 2 * self._timeout + quiet_time.minimum
        if run.exited is None or any(one.last.attempt.outcome == "stalling" for one in current):
            return latest
        if not run.last_heard:
            return run.exited + quiet_time.first_attempt
        waits = (quiet_time.after(one, self._deliveries, self._timeout) for one in current)
        return min(latest, max(run.last_heard, run.exited) + max(waits, default=quiet_time.minimum))

    def _is_audited(self, one: ObservedAttempt) -> bool:
        return self._source in ("", _source(one), _path(one))

    def _choose_source(self, current: Sequence[Delivery]) -> None:
        """Pick the sender to audit. From then on, other traffic is answered as usual."""
        sources = {_source(one.first) for one in current}
        retrying = {_source(one.first) for one in current if len(one.attempts) > 1}
        self._source, *others = sorted(retrying or sources)
        if others:
            raise HookwellError(
                "Requests came from several senders. Name the one to audit with a filter: "
                f"{' or '.join([self._source, *others[:4]])}."
            )
        audited = [one for one in current if _source(one.first) == self._source]
        if any(_source(attempt) != self._source for one in audited for attempt in one.attempts):
            self._source = _path(audited[0].first)  # Its retries are not recognised as its own.
        if len(sources) > 1:
            self._notes.append(f"Other traffic came too. Only {self._source} was judged.")

    def _no_request_message(self, run: _Run) -> str:
        url, wanted = self._control.address.url, self._filter or self._source
        return (
            f"Nothing{f' matching {wanted}' if wanted else ''} came to {url} in the "
            f"{format_duration(time.monotonic() - run.started)} of the case {run.stage.name}. "
            "The trigger must send a new event there each time. If it needs longer, set a longer "
            f"quiet time. {run.trigger_result}"
        )


def _waiting_for(run: _Run, current: Sequence[Delivery]) -> str:
    if any(one.last.attempt.outcome == "stalling" for one in current):
        return ""
    if run.exited is None:
        return "the trigger to end"
    return f"attempt {len(current[0].attempts) + 1}" if current else "the first attempt"


def _source(one: ObservedAttempt) -> str:
    """A filter for the sender of an attempt. Unknown senders are told apart by their paths."""
    sender = one.event.sender
    return f"sender:{sender}" + (f" {_path(one)}" if sender == UNKNOWN else "")


def _path(one: ObservedAttempt) -> str:
    return f"path:{quote(one.attempt.path)}"
