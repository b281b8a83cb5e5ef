"""Plans such as `500x2,200`: what to do on each attempt at an event."""

import re
from typing import Literal, NamedTuple, cast, get_args

from hookwell.errors import ParseError, UsageError
from hookwell.http_messages import is_success
from hookwell.model import Outcome
from hookwell.render.text import suggest
from hookwell.render.units import parse_duration

Action = Literal["answer", "hang", "reset", "close", "drip", "garbage"]
DRIP_SECONDS = 15

_WORDS = get_args(Action)[1:]
_STEP = re.compile(r"(?P<what>[^@]*?)\s*(?:@(?P<delay>.*?))?\s*(?:[x×*]\s*(?P<times>[0-9]{1,9}))?")
_EXAMPLE = "A plan looks like 500x2,200 or 200@12s."


class Step(NamedTuple):
    text: str
    action: Action
    status: int = 200
    delay: float = 0
    """The wait before acting. For a drip, the time that the whole reply takes."""

    @property
    def stalls(self) -> bool:
        return self.delay > 0 or self.action == "hang"

    @property
    def answers_with_success(self) -> bool:
        return self.action in ("answer", "hang") and is_success(self.status)

    @property
    def ending(self) -> tuple[Outcome, int | None]:
        """The outcome and status, if the sender waits for them. A hang that is released answers."""
        match self.action:
            case "reset" | "close" | "garbage":
                return self.action, None
        return "answered", self.status


class Plan:
    def __init__(self, text: str) -> None:
        self._steps: list[tuple[Step, int]] = []
        start = 0
        for part in text.split(","):
            try:
                self._steps.append(_parse_step(" ".join(part.lower().split())))
            except UsageError as error:
                raise ParseError(f"Bad plan. {error}", text, start, start + len(part)) from None
            start += len(part) + 1

    def __str__(self) -> str:
        return ",".join(step.text + (f"x{n}" if n > 1 else "") for step, n in self._steps)

    @property
    def varies(self) -> bool:
        return len(self._steps) > 1

    def step(self, earlier_attempts: int) -> Step:
        """The step for an attempt. The last one repeats."""
        for step, times in self._steps:
            earlier_attempts -= times
            if earlier_attempts < 0:
                return step
        return self._steps[-1][0]


def _parse_step(text: str) -> tuple[Step, int]:
    found = _STEP.fullmatch(text)
    if not found or not found["what"]:
        raise UsageError(f"A step is missing. {_EXAMPLE}")
    what, times = found["what"], int(found["times"] or 1)
    if times == 0:
        raise UsageError("A step repeats at least once: write x1 or more.")
    delay = None if found["delay"] is None else parse_duration(found["delay"])
    name = what if delay is None else f"{what}@{found['delay'].replace(' ', '')}"
    if re.fullmatch("[0-9]{1,9}", what):
        if not 200 <= int(what) <= 599:
            raise UsageError(f"{what} is not a status to answer with. Use 200 to 599.")
        return Step(name, "answer", int(what), delay or 0), times
    if what not in _WORDS:
        hint = _EXAMPLE if what[0].isdigit() else suggest(what, _WORDS)
        raise UsageError(f"{what!r} is neither a status nor a fault. {hint}")
    if what == "hang" and delay is not None:
        raise UsageError("A hang has no end. For a late answer, write it like 200@12s.")
    if what == "drip":
        delay = delay or DRIP_SECONDS
    return Step(name, cast(Action, what), delay=delay or 0), times
