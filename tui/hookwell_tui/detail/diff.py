"""The difference between two payloads, field by field."""

import re
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from hookwell.errors import HookwellError
from hookwell.payload import jsontext
from hookwell.render.text import clip, printable
from hookwell.store.reader import Reader
from hookwell_tui.detail.facts import LAST_ATTEMPTS, Facts
from hookwell_tui.detail.json_section import format_path
from hookwell_tui.spans import Line, width_of, wrap

MAX_CHANGES = 2000
_ABSENT = object()
_ID_OR_TIME = re.compile(
    r"(?i:(?:^|[_-])(?:id|uuid|guid|at|ts|time|timestamp|date)|^(?:iat|exp|nbf|created|updated))$"
    r"|[a-z](?:I[dD]|At|Time|Timestamp|Date)$"
)
_ID_OR_TIME_INSIDE = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?", re.I
)


class Side(NamedTuple):
    label: str
    payload: str


class Change(NamedTuple):
    keys: tuple[str, ...]
    old: Any
    new: Any

    def is_id_or_time(self, volatile: Collection[str]) -> bool:
        """A field that is added, removed or changed from or to null is never treated as one."""
        if not isinstance(self.old, str) or not isinstance(self.new, str):
            return False
        names = [key for key in self.keys if not key.isdecimal()]
        if ".".join(names) in volatile or (names and _ID_OR_TIME.search(names[-1])):
            return True
        old, new = (_ID_OR_TIME_INSIDE.sub("", text) for text in (self.old, self.new))
        return old == new != self.old and new != self.new


def changes(old: Side, new: Side) -> list[Change]:
    """At most MAX_CHANGES + 1, so that the caller can tell whether there are more."""
    before, after = (jsontext.parse_exact(side.payload) for side in (old, new))
    return list(islice(_compare((), before, after), MAX_CHANGES + 1))


def _compare(keys: tuple[str, ...], old: Any, new: Any) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _compare((*keys, key), old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif isinstance(old, list) and isinstance(new, list):
        # Line up the lists' common ends, so that an inserted item doesn't shift those after it.
        shorter = min(len(old), len(new)) if len(old) != len(new) else 0
        same = next((n for n in range(shorter) if old[-1 - n] != new[-1 - n]), shorter)
        pairs = zip_longest(old[: len(old) - same], new[: len(new) - same], fillvalue=_ABSENT)
        for position, pair in enumerate(pairs):
            yield from _compare((*keys, str(position)), *pair)
        for back in range(same, 0, -1):  # Python calls 1 and True equal, so compare these too.
            yield from _compare((*keys, str(len(new) - back)), old[-back], new[-back])
    elif old != new or type(old) is not type(new):
        yield Change(keys, old, new)


def draw(change: Change, data_path: str, width: int) -> list[Line]:
    path = format_path(change.keys, data_path).removeprefix("payload.")
    name: Line = [(printable(clip(path, 300)), "accent"), (": ", "dim")]
    # Strings need quotes only if the type changed, as from 1 to "1".
    bare = type(change.old) is type(change.new) is str
    old, new = (_shown(value, bare) for value in (change.old, change.new))
    if change.old is _ABSENT or change.new is _ABSENT:
        mark, value, tone = ("+ ", new, "good") if change.old is _ABSENT else ("- ", old, "bad")
        whole = [(mark, tone), *name, (value, tone)]
        rest = wrap([("    ", "")], value, tone, width)
        return [whole] if width_of(whole) <= width else [[(mark, tone), *name], *rest]
    whole = [("  ", ""), *name, (old, "bad"), (" → ", "dim"), (new, "good")]
    if width_of(whole) <= width:
        return [whole]
    before, after = (
        wrap([("    ", "")], old, "bad", width),
        wrap([("  → ", "dim")], new, "good", width),
    )
    return [whole[:3], *before, *after]


def _shown(value: Any, bare: bool) -> str:
    if value is _ABSENT:
        return ""
    is_plain = bare and value and value == value.strip()
    return printable(clip(value if is_plain else jsontext.dump(value), 2000))


def two_events(reader: Reader, marked: int, facts: Facts) -> tuple[Side, Side]:
    event, payload = facts.event, reader.payload(facts.attempt.id)
    other = next(iter(reader.events([marked], payloads=True)), None)
    if other is None:
        raise HookwellError("The marked event has been deleted. Mark another with m.")
    if not other.payload_text or not payload:
        raise HookwellError("Both events need a JSON payload to be compared.")
    old = Side(f"{other.name} {other.id}", other.payload_text)
    return old, Side(f"{event.name} {event.id}", payload)


def two_attempts(reader: Reader, facts: Facts) -> tuple[Side, Side]:
    """The attempt in view and the nearest that differs, preferably in more than its timestamps."""
    here, own = facts.attempt, reader.payload(facts.attempt.id)
    # Besides the latest attempts, look at the first one with each version of the payload.
    sql = "SELECT min(attempt) FROM payloads WHERE event = ? GROUP BY version LIMIT ?"
    firsts = [id for (id,) in reader.rows(sql, (here.event, LAST_ATTEMPTS))]
    others = [*facts.attempts, *reader.attempts_by_id([here.event, *firsts])]
    by_distance = sorted(
        others, key=lambda one: (one.version == here.version, abs(one.id - here.id))
    )
    for other in by_distance:
        if own and (payload := reader.payload(other.id)) and payload != own:
            sides = sorted([(facts.number, own), (reader.attempt_number(other), payload)])
            first, second = (Side(f"attempt {number}", text) for number, text in sides)
            return first, second
    raise HookwellError("No two attempts differ. To compare two events, mark one with m first.")
