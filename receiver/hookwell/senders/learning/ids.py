"""Choosing where a learned sender's id is.

A wrong id loses events. With no id, the worst is that retries with different bodies are not merged.
So an uncertain id is only suggested.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookwell.senders import guess
from hookwell.senders.learning.candidates import Candidates

_SIGNED_HEADER = re.compile(r"header:.*(hook|message|msg|delivery|event|notification).?id", re.I)
# These two are for a field's path in lower case, without `_` or `-`.
_CERTAIN = re.compile(
    r"((event|notification|meta)\.)?((event|delivery|notification)\.?(uu)?id|idempotencykey)"
)
_POSSIBLE = re.compile(r"((event|notification|meta)\.)?(delivery|(message|msg|webhook|u|uu|gu)?id)")
_EVENT_ID_VALUE = re.compile(r"(evt?|event|dlv|notif|notification)[_-]", re.IGNORECASE)


class IdChoice(NamedTuple):
    place: str | None
    suggested: str | None = None
    """If no place is certain, a possible one for the user to confirm."""
    rejected: str | None = None
    """The likeliest place that was ruled out, because different requests have one value there."""


def choose(
    candidates: Candidates, others: Sequence[Candidates], signed: Sequence[str] = ()
) -> IdChoice:
    """`others` are the same event's other stored requests. `signed` are the signed places."""
    requests = [(dict(one.values), one.message.request.body) for one in (candidates, *others)]
    differ = len({body for _, body in requests}) > 1
    suggested = rejected = None
    for place, is_certain in sorted(_possible_ids(candidates, signed), key=lambda one: not one[1]):
        seen = {(values[place], body) for values, body in requests if place in values}
        ids = {id for id, _ in seen}
        if len(ids) < len(seen):
            rejected = rejected or place
        elif is_certain or (differ and len(ids) > 1 and place.lower().endswith("delivery")):
            return IdChoice(place)
        else:
            suggested = suggested or place
    return IdChoice(None, suggested, rejected)


def _possible_ids(candidates: Candidates, signed: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each place, and whether it certainly holds the id of an event or a delivery."""
    for place, _ in candidates.values:
        if place.startswith("header:") and guess.ID_HEADER.fullmatch(place[7:].encode()):
            yield place, True
    yield from ((place, True) for place in signed if _SIGNED_HEADER.match(place))
    values = dict(candidates.values)
    is_event = values.get("body:object") == "event" or "body:specversion" in values
    fields = [(place, value) for place, value in candidates.values if place.startswith("body:")]
    for place, value in sorted(fields, key=lambda one: "event" not in one[0].lower()):
        path = re.sub("[_@-]", "", place.removeprefix("body:").lower())
        path = path.partition(".")[2] if guess.is_xml(candidates.message) else path
        if _CERTAIN.fullmatch(path):
            yield place, True
        # With no digit, `delivery` is more likely a shipping method.
        elif _POSSIBLE.fullmatch(path) and (path.endswith("id") or re.search("[0-9]", value)):
            yield place, bool(_EVENT_ID_VALUE.match(value)) or (is_event and path == "id")
