"""The failures that an audit stages, in their order."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookwell.audit.sender import waits
from hookwell.audit.sender.cases import judge
from hookwell.audit.sender.deliveries import Delivery
from hookwell.audit.sender.grading import LONGEST_TIMEOUT, TOO_MANY_ATTEMPTS
from hookwell.render.units import format_duration

BACKOFF_RUNS = 12
MANUAL_BACKOFF_RUNS = 3
_FAILURES_NEEDED = {
    "retry": 1,
    "same-id": 2,
    "same-payload": 2,
    "backoff": 6,
    "fresh-signature": 6,
    "gives-up": TOO_MANY_ATTEMPTS,
}


class Stage(NamedTuple):
    name: str
    description: str
    step: str
    """A step of a fault plan, such as `500` or `reset`."""
    times: int = 1
    """How many attempts at an event get that step. Later ones get a 200."""
    headers: dict[str, str] = {}
    until_passed: Sequence[str] = ()
    """Once these cases pass, there is no need to go on failing."""
    required: bool = True
    """If false, it is not an error when the trigger sends nothing."""


def stages(
    cases: Sequence[str], seen: list[Delivery], limit: float, *, manual: bool = False
) -> Iterator[Stage]:
    """The caller keeps `seen` up to date, since later stages depend on what earlier ones showed."""
    counted = False
    for stage in _failures(cases, seen, limit, manual):
        yield stage
        # What looks like a retry may be a second event. If so, it also comes after a 200.
        if not counted and (inferred := [one for one in seen if one.is_inferred]):
            counted = True
            # With another payload, only this stage can show that it was a retry.
            required = judge("same-payload", inferred).verdict != "pass"
            doing = "answering 200, to tell retries from other events"
            yield Stage("count", doing, "200", required=required)


def _failures(
    cases: Sequence[str], seen: list[Delivery], limit: float, manual: bool
) -> Iterator[Stage]:
    if needed := {case: _FAILURES_NEEDED[case] for case in cases if case in _FAILURES_NEEDED}:
        yield Stage("retry", "answering 500", "500", max(needed.values()), {}, list(needed))
    for _ in range(1, MANUAL_BACKOFF_RUNS if manual else BACKOFF_RUNS):
        if "backoff" not in cases or not _needs_more_waits([one.waits for one in seen], limit):
            break
        before, failures = len(seen), _FAILURES_NEEDED["backoff"]
        yield Stage("backoff", "answering 500 again", "500", failures, required=False)
        if len(seen) == before:  # The trigger works only once.
            break
    if "success" in cases:
        yield Stage("success", "answering 204", "204")
    if "reset" in cases:
        yield Stage("reset", "resetting the connection", "reset")
    if "retry-after" in cases:
        # Longer than the sender would wait anyway, or it proves nothing.
        own = [one.waits[0] for one in seen if one.waits]
        seconds = min(math.ceil(1.5 * max(own, default=1) + 1), math.ceil(limit / 2))
        headers = {"Retry-After": str(seconds)}
        yield Stage("retry-after", f"answering 429, Retry-After: {seconds}", "429", 1, headers)
    if "redirect" in cases:
        # More clients follow a 302 than any other.
        yield Stage("redirect", "answering 302", "302", 1, {"Location": "/hookwell-redirect"})
    if "timeout" in cases:
        late = min(limit, LONGEST_TIMEOUT + 1)
        yield Stage("timeout", f"giving no answer for {format_duration(late)}", f"200@{late:g}s")
    if "gone" in cases:  # Last, because a good sender may disable the endpoint.
        yield Stage("gone", "answering 410", "410")


def _needs_more_waits(schedules: waits.Schedules, limit: float) -> bool:
    """A few random waits can look like anything, so ask for more, for about `limit` seconds."""
    counts = [len(one) for one in schedules]
    if max(counts, default=0) < 2 or sum(map(sum, schedules)) > limit:
        return False
    shape = waits.shape(schedules, strict=True)
    return shape == "unclear" or (shape != "growing" and sum(counts) < waits.MANY)
