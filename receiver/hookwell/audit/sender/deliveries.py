"""Working out which attempts are retries of which, also when the sender changes its id."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile, zip_longest

from hookwell.audit.sender.sightings import Sighting, followers
from hookwell.errors import EventDeleted
from hookwell.payload import jsontext
from hookwell.payload.fingerprint import fingerprint
from hookwell.store.reader import Reader

_TOKEN_TIMES = "iat\nexp\nnbf"


@dataclass
class Delivery:
    """A sender's attempts to bring one event to one recipient."""

    attempts: list[Sighting]
    followed: dict[int, str] = field(default_factory=dict)
    """For each attempt whose redirect was followed, the method that was used."""
    altered: bool = False
    """Its id changed, and more of its payload than the id."""
    silence: float = 0
    """How long nothing more is known to have come."""
    over: bool = False
    """That silence is long enough to expect no more."""

    @property
    def first(self) -> Sighting:
        return self.attempts[0]

    @property
    def last(self) -> Sighting:
        return self.attempts[-1]

    def steps(self) -> Iterator[tuple[Sighting, Sighting | None]]:
        """Each attempt, with the one after it."""
        return zip_longest(self.attempts, self.attempts[1:])

    def retries(self) -> list[tuple[Sighting, Sighting]]:
        """Each failure, with the attempt after it."""
        return [pair for pair in pairwise(self.attempts) if pair[0].failed]

    @property
    def failures(self) -> list[Sighting]:
        """Those before the first 2xx."""
        return list(takewhile(lambda one: one.failed, self.attempts))

    @property
    def waits(self) -> list[float]:
        """The sender's own schedule, so only up to any answer that told it what to do."""
        own = takewhile(lambda pair: _is_plain_failure(pair[0]), pairwise(self.attempts))
        return [wait(before, after) for before, after in own]


def wait(before: Sighting, after: Sighting) -> float:
    return max(0, after.start - before.end)


def _is_plain_failure(one: Sighting) -> bool:
    told = one.retry_after or 300 <= one.status < 400
    return one.failed and not told and one.attempt.outcome not in ("stalling", "interrupted")


def group(reader: Reader, sightings: Sequence[Sighting]) -> list[Delivery]:
    """In the order of their first attempts."""
    follows = {one.attempt.id: found for one in sightings if (found := followers(reader, one))}
    following = {id for found in follows.values() for id in found}
    # With no id, equal requests that were all turned away may as well be a monitor's pings.
    telling = (one for one in sightings if one.has_id or one.event.state != "rejected")
    own = [one for one in telling if one.attempt.id not in following]
    deliveries = _by_id(sorted(own, key=lambda one: one.attempt.id))
    deliveries = list(_join_new_ids(reader, deliveries))
    for delivery in deliveries:
        redirected = (one.attempt.id for one in delivery.attempts if one.attempt.id in follows)
        delivery.followed = {id: next(iter(follows[id].values())) for id in redirected}
    return deliveries


def _by_id(sightings: Sequence[Sighting]) -> list[Delivery]:
    def key(one: Sighting) -> tuple[object, ...]:
        # A trigger fires once, so within its run, equal content with no id is one event.
        return one.id if one.run else one.event.seq, one.recipient

    firsts: dict[tuple[object, ...], Sighting] = {}
    for one in sightings:
        firsts.setdefault(key(one), one)
    # A run with a new event shows that the trigger makes new ones, so old ones are late retries.
    with_news = {(one.run, one.recipient) for one in firsts.values()}
    deliveries: defaultdict[object, list[Sighting]] = defaultdict(list)
    for one in sightings:
        run = firsts[key(one)].run if (one.run, one.recipient) in with_news else one.run
        deliveries[key(one), run].append(one)
    return [Delivery(attempts) for attempts in deliveries.values()]


def _join_new_ids(reader: Reader, deliveries: Sequence[Delivery]) -> Iterator[Delivery]:
    """Take a new event for the retry of a failed one, unless its sender is seen to keep its ids.

    Only within a run: anywhere else it may as well be the sender's next event.
    """
    keep_ids = {one.first.recipient for one in deliveries if one.retries()}
    accepted_runs = [one.first.run for one in deliveries if one.first.status == 204]
    fires_several = max(Counter(filter(None, accepted_runs)).values(), default=0) > 1
    failed: defaultdict[object, dict[str, Delivery]] = defaultdict(dict)
    for delivery in deliveries:
        new = delivery.first
        if not new.run or new.recipient in keep_ids:
            yield delivery
            continue
        waiting = failed[new.recipient, new.attempt.name, new.run]
        content = likest = _content(reader, new)
        if content not in waiting and not fires_several:
            likest = next(reversed(waiting), content)
        if likest in waiting and waiting[likest].last.start < new.start:
            earlier = waiting.pop(likest)
            earlier.attempts += delivery.attempts
            earlier.altered |= likest != content
            delivery = earlier
        else:
            yield delivery
        if delivery.last.failed:
            waiting[content] = delivery


def _content(reader: Reader, one: Sighting) -> str:
    """The same for payloads that differ only in their ids and a token's times."""
    try:
        payload = reader.payload(one.attempt.id)
        if payload is None:
            return fingerprint(reader.exchange(one.attempt.id)[0].body)
    except EventDeleted:
        return one.event.id
    return fingerprint(jsontext.dump(_without(jsontext.parse_exact(payload), one.id)), _TOKEN_TIMES)


def _without(value: object, id: str) -> object:
    if isinstance(value, dict):
        return {key: _without(item, id) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, id) for item in value]
    return None if jsontext.as_text(value) == id else value
