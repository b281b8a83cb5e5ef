"""What is always in view: the URL, whether the receiver is up, the rate, and any fault."""

import time
from collections import deque
from collections.abc import Iterator

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from hookwell.control.messages import Status
from hookwell.outbound.status import HEALTH_LABELS
from hookwell.render.text import printable
from hookwell.render.units import format_duration
from hookwell_tui.spans import Line, as_text, fit, width_of

HISTORY = 20
_BARS = "▁▂▃▄▅▆▇█"


class StatusBar(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.status: Status | None = None
        self.known = False
        self._url = ""
        self._rates = deque([0] * HISTORY, HISTORY)
        self._counted = 0
        self._top, self._faults, self._problem = (
            Static(id=id) for id in ("top", "faults", "problem")
        )

    @property
    def rate(self) -> int:
        return self._rates[-1]

    def compose(self) -> Iterator[Widget]:
        yield from (self._top, self._faults, self._problem)

    def on_mount(self) -> None:
        # It ticks only while there is something to count, so that an idle TUI sleeps.
        self._clock = self.set_interval(1, self._tick, pause=True)

    def on_resize(self) -> None:
        self.paint()

    def show(self, status: Status | None) -> None:
        if status and (not self.status or status.started != self.status.started):
            self._counted = status.received
        if status and (status.received != self._counted or any(r.ends for r in status.rules)):
            self._clock.resume()
        self.status, self.known = status, True
        self._url = (status and status.url) or self._url
        self.paint()

    def _tick(self) -> None:
        received = self.status.received if self.status else self._counted
        self._rates.append(received - self._counted)
        self._counted = received
        if not any(self._rates) and not (self.status and any(r.ends for r in self.status.rules)):
            self._clock.pause()
        self.paint()

    def paint(self) -> None:
        status, width = self.status, self.size.width
        _update(self._top, as_text([self._top_line(width)], self.app.current_theme.dark))
        rules = [_describe(rule.description, rule.ends) for rule in status.rules] if status else []
        hint = " x turns them off "
        faults = fit(printable(f" FAULTS ON  {'  │  '.join(rules)}"), width - len(hint)) + hint
        _update(self._faults, Text(faults if rules else ""))
        stopped = "The receiver is not running. `hookwell serve` starts it, and this reconnects."
        problem = (
            (status.problem or _app_trouble(status)) if status else stopped if self.known else None
        )
        _update(self._problem, Text(printable(problem or "")))

    def _top_line(self, width: int) -> Line:
        status = self.status
        up = ("● up ", "good") if status else ("○ down ", "bad") if self.known else ("", "")
        left: Line = [(" Hookwell ", "heading"), (" ", ""), up, (f" {self._url}", "strong")]
        if status and status.accept_unverified:
            left.append(("  accepts unverified", "bad"))
        rates = list(self._rates)[-(HISTORY if width >= 100 else HISTORY // 2) :]
        peak = max(1, *rates)
        right: Line = [
            (_BARS[-(-rate * (len(_BARS) - 1) // peak)], "accent" if rate else "faint")
            for rate in rates
        ]
        right.append((f" {self.rate:,}/s ".rjust(6), "dim"))
        urls = ", ".join(url.partition("//")[2] for url in status.forward) if status else ""
        apps = urls and f"  {'⇄ relay' if status and status.relay else '→'} {urls}"
        return [
            *left,
            (fit(printable(apps), width - width_of(left + right) - 1) + " ", "dim"),
            *right,
        ]


def _app_trouble(status: Status) -> str:
    troubled = (queue for queue in status.queues if queue.problem and queue.waiting)
    return "  ".join(
        f"{HEALTH_LABELS[queue.health][0]}: {queue.destination}, "
        f"{queue.waiting:,} waiting ({queue.problem})"
        for queue in troubled
    )


def _describe(description: str, ends: float | None) -> str:
    left = f" ({format_duration(max(1, round(ends - time.time())))} left)" if ends else ""
    return description + left


def _update(line: Static, text: Text) -> None:
    line.display = bool(text)
    if line.content != text:
        line.update(text, layout=line.id == "problem")
