"""The header: the receiver's state, the request rate, the app's health and active faults."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from math import ceil

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from hookwell.control.messages import Status
from hookwell.outbound.status import HEALTH_LABELS, QueueStatus
from hookwell.render.text import printable
from hookwell.render.units import format_duration
from hookwell_tui import advice, themes
from hookwell_tui.labels import short_url
from hookwell_tui.spans import Line, as_text, cut, fit, pad, width_of

RATE_HISTORY = 20
MAX_BANNERS = 3
_BARS = "▁▂▃▄▅▆▇█"


class StatusBar(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.status: Status | None = None
        self.known = False
        self._url = ""
        self._rates = deque([0] * RATE_HISTORY, RATE_HISTORY)
        self._counted = 0
        self._top, self._faults, self._problem, self._queues = (
            Static(id=id) for id in ("top", "faults", "problem", "queues")
        )

    @property
    def rate(self) -> int:
        return self._rates[-1]

    def compose(self) -> Iterator[Widget]:
        yield from (self._top, self._faults, self._problem, self._queues)

    def on_mount(self) -> None:
        # The timer runs only during traffic or a timed fault, so an idle TUI uses no CPU.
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
        status, width, colours = self.status, self.size.width, themes.palette(self.app)
        _update(self._top, as_text([self._top_line(width)], colours))
        rules = [_describe(rule.description, rule.ends) for rule in status.rules] if status else []
        faults = _banner(f"FAULTS ON  {'  │  '.join(rules)}", "x turns them off", width)
        _update(self._faults, Text(faults if rules else ""))
        stopped = "The receiver is not running. Start it with `hookwell serve` to reconnect."
        problem = status.problem if status else stopped if self.known else None
        _update(self._problem, Text(printable(problem or "")))
        banners = (_banner(_queue_banner(queue), "a for options", width) for queue in self.blocked)
        _update(self._queues, Text("\n".join(islice(banners, MAX_BANNERS))))

    @property
    def blocked(self) -> list[QueueStatus]:
        queues = self.status.queues if self.status else []
        return [queue for queue in queues if queue.problem and queue.waiting]

    def _top_line(self, width: int) -> Line:
        status = self.status
        up = ("● up ", "good") if status else ("○ down ", "bad") if self.known else ("", "")
        left: Line = [(" Hookwell ", "heading"), (" ", ""), up, (f" {self._url}", "strong")]
        if status and status.accept_unverified:
            left.append(("  accepts unverified", "bad"))
        right: Line = [(f" {self.rate:,}/s ".rjust(6), "dim")]
        room = width - width_of(left + right)
        apps = _apps(status, room) if status else []
        rates = list(self._rates)[max(0, RATE_HISTORY - (room - width_of(apps) - 2)) :]
        peak = max([1, *rates])
        bars: Line = [
            (_BARS[ceil(rate * (len(_BARS) - 1) / peak)], "accent" if rate else "faint")
            for rate in rates
        ]
        return [*left, *pad(apps, room - len(bars)), *bars, *right]


def _apps(status: Status, room: int) -> Line:
    """Each app's URL, health and backlog. URLs are truncated if there is not enough room."""
    line: Line = []
    for queue in status.queues:
        health: Line = [] if queue.health == "untried" else [(" ", ""), HEALTH_LABELS[queue.health]]
        if queue.waiting:
            health.append((f" {queue.waiting:,} waiting", "warn"))
        arrow = "⇄ relay" if status.relay and queue.destination in status.forward else "→"
        name = [(f"  {arrow} {short_url(queue.destination)}", "dim")]
        line += [*cut(name, max(4, room // len(status.queues) - width_of(health))), *health]
    return line


def _queue_banner(queue: QueueStatus) -> str:
    label = HEALTH_LABELS[queue.health][0][2:].upper()
    problem = advice.with_keys(queue.problem or "")
    return f"APP {label}  {queue.waiting:,} waiting: {problem} ({short_url(queue.destination)})"


def _banner(text: str, hint: str, width: int) -> str:
    return f" {fit(printable(text), width - len(hint) - 4)}  {hint} "


def _describe(description: str, ends: float | None) -> str:
    left = f" ({format_duration(max(1, round(ends - time.time())))} left)" if ends else ""
    return description + left


def _update(line: Static, text: Text) -> None:
    line.display = bool(text)
    if line.content != text:
        line.update(text, layout=line.id in ("problem", "queues"))
