"""Fault rules: which plan applies to which attempts."""

import asyncio
import random
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Annotated

from msgspec import Meta, Struct, field

from hookwell.faults.plan import Plan, Step
from hookwell.faults.template import Template
from hookwell.filters import Filter
from hookwell.model import NewAttempt
from hookwell.render.units import format_duration, parse_duration

REMEMBERED = 200_000
"""How many events a rule counts attempts for. Past that, the oldest starts its plan again."""


class RuleSpec(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A rule as it is written in the settings file and the control API."""

    plan: str | int
    when: str = ""
    probability: Annotated[float, Meta(ge=0, le=1)] = 1
    seed: int | None = None
    after: str | float = 0
    lasts: str | float | None = field(default=None, name="for")
    headers: dict[str, str | int] = {}
    body: str | None = None


class Rule:
    def __init__(self, spec: RuleSpec) -> None:
        self.spec = spec
        self.plan = Plan(str(spec.plan))
        self.filter = Filter(spec.when)
        headers = {name: str(value) for name, value in spec.headers.items()}
        self.template = Template(headers, spec.body) if headers or spec.body is not None else None
        self.starts = time.time() + parse_duration(str(spec.after))
        self.ends = None if spec.lasts is None else self.starts + parse_duration(str(spec.lasts))
        self._random = random.Random(spec.seed)
        self._seen: OrderedDict[tuple[object, ...], int] = OrderedDict()

    def __str__(self) -> str:
        words = [str(self.plan)]
        if self.spec.probability < 1:
            words.append(f"on {self.spec.probability * 100:g}%")
        if self.filter.text:
            words.append(f"when {self.filter.text}")
        words += (f"with {name}: {value}" for name, value in self.spec.headers.items())
        if self.spec.after:
            words.append(f"after {format_duration(parse_duration(str(self.spec.after)))}")
        if self.ends is not None:
            words.append(f"for {format_duration(round(self.ends - self.starts, 3))}")
        return " ".join(words)

    def is_over(self, now: float) -> bool:
        return self.ends is not None and now >= self.ends

    def applies_by_chance(self) -> bool:
        return self._random.random() < self.spec.probability

    def next_step(self, attempt: NewAttempt) -> Step:
        """Each event walks the plan once for each of its recipients."""
        if not self.plan.varies:
            return self.plan.step(0)
        # A forgery has no secret, so copying a genuine id uses up none of that event's steps.
        found = attempt.verification
        key = found.sender, found.id, found.subscription, attempt.request.path, found.secret
        earlier = self._seen.pop(key, 0)
        self._seen[key] = earlier + 1
        if len(self._seen) > REMEMBERED:
            self._seen.popitem(last=False)
        return self.plan.step(earlier)


class Rules:
    """The rules in force. The first that applies to an attempt decides."""

    def __init__(self) -> None:
        self._live: list[Rule] = []
        self._configured: list[Rule] = []
        self._configured_specs: list[RuleSpec] = []
        self.stage: Rule | None = None
        """An audit's rule. It comes before all others, and lets in what would be rejected."""
        self.released = asyncio.Event()
        """Set to end every stall that is under way."""

    def __bool__(self) -> bool:
        return bool(self._live or self._configured)

    def current(self) -> list[Rule]:
        now = time.time()
        for rules in (self._live, self._configured):
            rules[:] = [rule for rule in rules if not rule.is_over(now)]
        return self._live + self._configured

    def configure(self, specs: Iterable[RuleSpec]) -> None:
        """Take the settings' rules. An edit elsewhere in the file leaves them as they stand."""
        if (specs := list(specs)) != self._configured_specs:
            self._configured, self._configured_specs = [Rule(spec) for spec in specs], specs
        if not self and not self.stage:
            self._release_stalls()

    def add(self, spec: RuleSpec) -> Rule:
        """Put a rule first, in place of any with the same filter."""
        rule = Rule(spec)
        for rules in (self._live, self._configured):
            rules[:] = [other for other in rules if other.filter.text != rule.filter.text]
        self._live.insert(0, rule)
        return rule

    def end_stage(self) -> None:
        self.stage = None
        if not self:
            self._release_stalls()

    def clear(self) -> None:
        self._live, self._configured = [], []
        self._release_stalls()

    def _release_stalls(self) -> None:
        self.released.set()
        self.released = asyncio.Event()

    def choose(self, refused_as: str | None, matches: Callable[[Filter], bool]) -> Rule | None:
        """The rule for an attempt. A `rejected` or `probe` one needs a filter with that state."""
        now = time.time()
        for rule in self.current():
            if now < rule.starts or (refused_as and refused_as not in rule.filter.asks_for):
                continue
            if (not rule.filter.text or matches(rule.filter)) and rule.applies_by_chance():
                return rule
        return None
