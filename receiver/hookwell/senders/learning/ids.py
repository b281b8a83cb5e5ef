"""Choosing where a learned sender's id is.

A wrong id loses events, while none only fails to merge retries whose bodies differ. So an id that
is in doubt is suggested, and not used.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookwell.senders import guess
from hookwell.senders.learning.candidates import Candidates

_SIGNED_HEADER = re.compile(r"header:.*(hook|message|msg|delivery|event|notification).?id", re.I)
# These two are for a field's path in lower case, without `_` or `-`.
_PLAIN = re.compile(
    r"((event|notification|meta)\.)?((event|delivery|notification)\.?(uu)?id|idempotencykey)"
)
_POSSIBLE = re.compile(r"((event|notification|meta)\.)?(delivery|(message|msg|webhook|u|uu|gu)?id)")
_EVENTS_ID = re.compile(r"(evt?|event|dlv|notif|notification)[_-]", re.IGNORECASE)


class Choice(NamedTuple):
    place: str | None
    doubted: str | None = None
    """With no place, one that the user may know to be right."""
    refuted: str | None = None
    """The likeliest of those in which different stored requests have the same value."""


def choose(
    candidates: Candidates, others: Sequence[Candidates], signed: Sequence[str] = ()
) -> Choice:
    """`others` are the stored requests of the same event, and `signed` the places under the MAC."""
    requests = [(dict(one.values), one.message.request.body) for one in (candidates, *others)]
    differ = len({body for _, body in requests}) > 1
    doubted = refuted = None
    for place, is_plain in sorted(_possible_ids(candidates, signed), key=lambda one: not one[1]):
        seen = {(values[place], body) for values, body in requests if place in values}
        ids = {id for id, _ in seen}
        if len(ids) < len(seen):
            refuted = refuted or place
        elif is_plain or (differ and len(ids) > 1 and place.lower().endswith("delivery")):
            return Choice(place)
        else:
            doubted = doubted or place
    return Choice(None, doubted, refuted)


def _possible_ids(candidates: Candidates, signed: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each place, and whether it plainly holds an event's or a delivery's id."""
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
        if _PLAIN.fullmatch(path):
            yield place, True
        # With no digit, `delivery` is more likely a way of shipping.
        elif _POSSIBLE.fullmatch(path) and (path.endswith("id") or re.search("[0-9]", value)):
            yield place, bool(_EVENTS_ID.match(value)) or (is_event and path == "id")
