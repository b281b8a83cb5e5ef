"""Short labels for attempts and the app's answers, used by both the list and the details."""

from collections.abc import Sequence
from itertools import groupby

from hookwell.model import AppResult, Attempt, Event, Forward
from hookwell.render import error_pages, lines
from hookwell.render.text import printable
from hookwell_tui import advice
from hookwell_tui.spans import Line, Span

APP_MARKS: dict[AppResult, Span] = {
    "ok": ("✓", "good"),
    "waiting": ("…", "warn"),
    "error": ("✗", "bad"),
}


def attempts(event: Event, last: Sequence[Attempt]) -> Line:
    """One label per attempt, with a count in place of repeats."""
    earlier = event.attempts - len(last)
    words = [(f"+{earlier:,}", "dim")] if earlier > 0 else []
    for (word, tone), same in groupby(map(_badge, last)):
        times = len(list(same))
        words.append((f"{word}×{times}" if times > 1 else word, tone))
    return [(f" {word}" if n else word, tone) for n, (word, tone) in enumerate(words)]


def _badge(attempt: Attempt) -> Span:
    word, tone = lines.badge(attempt)
    return str(attempt.status) if word == "✓" else word, tone


def app_status(forward: Forward) -> Span:
    if forward.result == "waiting":
        return "wait", "warn"
    return str(forward.status or "none"), "bad" if forward.result == "error" else "dim"


def app_error(forward: Forward) -> str:
    summary = error_pages.summary(forward.body) if forward.result == "error" else ""
    return "; ".join(filter(None, (summary, advice.with_keys(printable(forward.error or "")))))


def short_url(url: str) -> str:
    return printable(url.partition("//")[2].removesuffix("/"))
