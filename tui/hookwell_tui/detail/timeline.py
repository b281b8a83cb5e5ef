"""Attempts drawn against time: the gaps between retries, each stall, and how each ended."""

from collections.abc import Iterator, Sequence

from hookwell.model import Attempt
from hookwell.render import lines
from hookwell.render.units import format_duration, local_time
from hookwell_tui.spans import Line, wrap

_ENDS = {"answered": "●", "stalling": "▶", "gave-up": "✗"}


def timeline(
    attempts: Sequence[Attempt], first_number: int, chosen: int, width: int, now: float
) -> Iterator[Line]:
    def end(attempt: Attempt) -> float:
        return now if attempt.outcome == "stalling" else attempt.received + attempt.duration

    origin = attempts[0].received
    span = max(1.0, max(map(end, attempts)) - origin)
    track = max(6, min(32, width - 50))

    def column(moment: float) -> int:
        return max(0, min(track - 1, round((moment - origin) / span * (track - 1))))

    digits = len(str(first_number + len(attempts) - 1))
    previous = None
    for number, attempt in enumerate(attempts, first_number):
        start, stop = column(attempt.received), column(end(attempt))
        if previous and (gap := attempt.received - end(previous)) > 0:
            after = column(end(previous))
            drawn = " " * (digits + 11 + after) + "╰" + "┄" * (start - after - 1) + "╮"
            drawn = drawn if start > after else drawn[:-2] + "┆"
            yield [(drawn, "dim"), (f" {format_duration(gap)} later", "dim")]
        _, tone = lines.badge(attempt)
        pointer = "›" if attempt.id == chosen and len(attempts) > 1 else " "
        lead: Line = [
            (pointer, "accent"),
            (f"{number:>{digits}} {local_time(attempt.received, '%H:%M:%S')} ", "dim"),
            ("·" * start, "faint"),
            ("━" * (stop - start) + _ENDS.get(attempt.outcome, "■"), tone),
            ("·" * (track - 1 - max(start, stop)) + " ", "faint"),
        ]
        summary = lines.attempt_summary(attempt)
        if attempt.outcome == "stalling":
            summary += f" for {max(0, now - attempt.received):.0f} s"
        yield from wrap(lead, summary, tone, width)
        previous = attempt
