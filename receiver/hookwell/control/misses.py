"""The result of a wait. After a timeout, it has the nearest misses and why each did not match."""

from msgspec import Raw

from hookwell.control.messages import WaitResult
from hookwell.filters import EVERYTHING, Filter
from hookwell.model import Json
from hookwell.render.lines import timeout_report
from hookwell.render.units import format_duration
from hookwell.render.views import encode, event_json
from hookwell.store.reader import Reader

LOOKED_AT = 500
SHOWN = 5

_ARRIVED = Filter("state:accepted,recovered")
_NO_PROBE = Filter("-state:probe")


def names_an_outcome(filter: Filter) -> bool:
    return bool(filter.required & {"state", "status", "reason"})


def counted(filter: Filter) -> Filter:
    """A wait counts accepted and recovered events, unless its filter says what became of them."""
    if not names_an_outcome(filter):
        return filter & _ARRIVED
    return filter if "probe" in filter.asks_for else filter & _NO_PROBE


def outcome(
    reader: Reader, filter: Filter, count: int, found: list[int], *, quiet: bool = True
) -> WaitResult:
    events = [Raw(encode(event_json(event))) for event in reader.events(found, payloads=True)]
    if len(events) < count:
        return WaitResult(False, events, _nearest_misses(reader, filter, found))
    return WaitResult(quiet, events, [], quiet)


def look_once(reader: Reader, filter: Filter, count: int, new: bool) -> WaitResult:
    """The result of a wait whose timeout is zero."""
    found = [] if new else reader.find(counted(filter), count, newest_first=False)
    return outcome(reader, filter, count, found)


def explain(waited: WaitResult, filter: str, count: int, timeout: float, quiet_for: float) -> str:
    """Why a wait is not complete."""
    if waited.quiet:
        return timeout_report(filter, count, timeout, len(waited.events), waited.misses)
    matching = f" matching {filter}" if filter else ""
    return (
        f"Attempts{matching} were still coming after {format_duration(timeout)}, "
        f"with no pause of {format_duration(quiet_for)}."
    )


def _nearest_misses(reader: Reader, filter: Filter, found: list[int]) -> list[Json]:
    recent = [seq for seq in reader.find(EVERYTHING, LOOKED_AT) if seq not in found]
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
        elif event.state == "probe":
            why.insert(0, "a probe")
        elif event.state == "failing" and not names_an_outcome(filter):
            why.insert(0, "no attempt got a 2xx yet")
        misses.append(event_json(event) | {"why": why or ["it was there before the wait began"]})
    return misses
