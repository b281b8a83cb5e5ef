"""How a wait ended. If it ran out: the events that came closest, and what each lacked."""

from msgspec import Raw

from hookwell.control.messages import WaitResult
from hookwell.filters import EVERYTHING, Filter
from hookwell.model import Json
from hookwell.render.views import encode, event_json
from hookwell.store.reader import Reader

ARRIVED = Filter("state:accepted,recovered")
"""The events that a wait counts."""
LOOKED_AT = 500
SHOWN = 5


def outcome(reader: Reader, filter: Filter, count: int, found: list[int]) -> WaitResult:
    events = [Raw(encode(event_json(event))) for event in reader.events(found, payloads=True)]
    complete = len(found) >= count
    return WaitResult(complete, events, [] if complete else _nearest_misses(reader, filter, found))


def look_once(reader: Reader, filter: Filter, count: int, new: bool) -> WaitResult:
    """The result of a wait whose timeout is zero."""
    found = [] if new else reader.find(filter & ARRIVED, count, newest_first=False)
    return outcome(reader, filter, count, found)


def _nearest_misses(reader: Reader, filter: Filter, counted: list[int]) -> list[Json]:
    recent = [seq for seq in reader.find(EVERYTHING, LOOKED_AT) if seq not in counted]
    unmet: dict[int, list[str]] = {seq: [] for seq in recent}
    for term in filter.parts():
        for seq in unmet.keys() - reader.narrow(term, recent):
            unmet[seq].append(term.text)
    events = reader.events(recent)
    events.sort(key=lambda event: (event.state == "probe", len(unmet[event.seq])))
    misses = []
    for event in events[:SHOWN]:
        why = [f"does not match {term}" for term in unmet[event.seq]]
        if event.state == "rejected":
            last = reader.attempts(event.seq, last=1)
            why[:0] = (f"rejected ({attempt.reason}): {attempt.explanation}" for attempt in last)
        elif event.state in ("failing", "probe"):
            why.insert(0, "no attempt got a 2xx yet" if event.state == "failing" else "a probe")
        misses.append(event_json(event) | {"why": why or ["it was there before the wait began"]})
    return misses
