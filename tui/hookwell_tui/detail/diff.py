"""The difference between two payloads, line by line."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from hookwell.errors import HookwellError
from hookwell.model import Event
from hookwell.payload import jsontext
from hookwell.render.text import clip
from hookwell.store.reader import Reader
from hookwell_tui.detail.story import LAST_ATTEMPTS
from hookwell_tui.spans import Line, wrap

Side = tuple[str, str]
"""A label and a payload."""

CONTEXT = 4
MOST_LINES = 3000
"""Matching takes quadratic time, so only this much of the part that differs is compared."""


def diff(old: str, new: str, width: int) -> Iterator[Line]:
    before, after = (jsontext.readable(text).split("\n") for text in (old, new))
    if before == after:
        yield [("The payloads are the same.", "dim")]
        return
    pairs = enumerate(zip(before, after, strict=False))
    skipped = max(0, next((n for n, (a, b) in pairs if a != b), 0) - CONTEXT)
    compared = slice(skipped, skipped + MOST_LINES)
    matcher = SequenceMatcher(None, before[compared], after[compared])
    for number, hunk in enumerate(matcher.get_grouped_opcodes(CONTEXT)):
        if number or skipped or hunk[0][1]:
            yield [(f"  ⋯ line {skipped + hunk[0][1] + 1:,}", "dim")]
        for change, a_start, a_end, b_start, b_end in hunk:
            removed = before[skipped + a_start : skipped + a_end]
            added = [] if change == "equal" else after[skipped + b_start : skipped + b_end]
            mark, tone = ("  ", "dim") if change == "equal" else ("- ", "bad")
            for line in removed:
                yield from _marked(mark, line, tone, width)
            for line in added:
                yield from _marked("+ ", line, "good", width)
    if max(len(before), len(after)) > compared.stop:
        yield [(f"  ⋯ not compared past line {compared.stop:,}", "warn")]


def _marked(mark: str, line: str, tone: str, width: int) -> Iterator[Line]:
    """Each row of a long line has the mark, so that colour is not all that tells."""
    indent = " " * min(len(line) - len(line.lstrip()), width // 2)
    for row in wrap([(indent, "")], clip(line.lstrip(), 2000), tone, width - len(mark)):
        yield [(mark, tone), *row]


def two_events(reader: Reader, marked: int, event: Event) -> list[Side]:
    pair = [*reader.events([marked], payloads=True), event]
    sides = [(f"{one.name} {one.id}", one.payload_text) for one in pair if one.payload_text]
    if len(sides) < 2:
        raise HookwellError("Both events need a JSON payload to be compared.")
    return sides


def two_attempts(reader: Reader, event: Event, chosen: int) -> list[Side]:
    """The attempt in view, and the nearest one whose payload differs from it."""
    attempts = reader.attempts(event.seq, last=LAST_ATTEMPTS)
    numbers = {one.id: n for n, one in enumerate(attempts, event.attempts - len(attempts) + 1)}
    sides: dict[int, str] = {}
    for id in sorted(numbers, key=lambda id: abs(numbers[id] - numbers.get(chosen, 0))):
        payload = reader.payload(id)
        if payload and payload not in sides.values():
            sides[numbers[id]] = payload
        if len(sides) == 2:
            return [(f"attempt {number}", sides[number]) for number in sorted(sides)]
    raise HookwellError("No two attempts differ. To compare two events, mark one with m first.")
