"""The state of a queue, and its app's health."""

import time
from typing import Literal

from msgspec import Struct

from hookwell.render.lines import Paint, plain
from hookwell.render.text import plural, printable
from hookwell.render.units import format_duration

Health = Literal["untried", "up", "down", "not-ready", "paused", "no-route"]


class UnderWay(Struct, frozen=True):
    seq: int
    id: str
    name: str
    since: float
    tries: int
    """How often it has reached the app so far."""


class QueueStatus(Struct, frozen=True):
    destination: str
    health: Health
    problem: str | None
    waiting: int
    """This includes the event that is under way."""
    current: UnderWay | None = None


HEALTH_LABELS: dict[Health, tuple[str, str]] = {
    "untried": ("· untried", "dim"),
    "up": ("✓ up", "good"),
    "down": ("✗ down", "bad"),
    "not-ready": ("! not ready", "warn"),
    "paused": ("! paused", "warn"),
    "no-route": ("! no route", "warn"),
}


def queue_lines(queue: QueueStatus, paint: Paint = plain) -> list[str]:
    label, tone = HEALTH_LABELS[queue.health]
    backlog = f"{queue.waiting:,} waiting" if queue.waiting else "none waiting"
    details = [queue.problem] if queue.problem else []
    if current := queue.current:
        tries = f", sent {plural(current.tries, 'time')}" if current.tries > 1 else ""
        lasted = format_duration(max(0, time.time() - current.since))
        details.append(f"under way for {lasted}{tries}: {current.name} {current.id}")
    head = f"{paint(f'{label:11}', tone)}  {printable(queue.destination)}  {backlog}"
    return [head, *(f"{'':13}{paint(printable(detail), 'dim')}" for detail in details)]
