"""Working out which attempts are retries of which, also when the sender changes its id."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile, zip_longest

from hookwell.audit.sender.attempts import ObservedAttempt, followers
from hookwell.errors import EventDeleted
from hookwell.payload import jsontext
from hookwell.payload.fingerprint import fingerprint
from hookwell.store.reader import Reader

_TOKEN_TIMES = "iat\nexp\nnbf"


@dataclass
class Delivery:
    """A sender's attempts to bring one event to one recipient."""

    attempts: list[ObservedAttempt]
    followed: dict[int, str] = field(default_factory=dict)
    """For each attempt whose redirect was followed, the method that was used."""
    altered: bool = False
    """A retry was stored as another event, and more of its payload differs than the id."""
    silence: float = 0
    """How long nothing more is known to have come."""
    over: bool = False
    """That silence is long enough to expect no more."""

    @property
    def first(self) -> ObservedAttempt:
        return self.attempts[0]

    @property
    def last(self) -> ObservedAttempt:
        return self.attempts[-1]

    def steps(self) -> Iterator[tuple[ObservedAttempt, ObservedAttempt | None]]:
        """Each attempt, with the one after it."""
        return zip_longest(self.attempts, self.attempts[1:])

    def retries(self) -> list[tuple[ObservedAttempt, ObservedAttempt]]:
        """Each failure, with the attempt after it."""
        return [pair for pair in pairwise(self.attempts) if pair[0].failed]

    @property
    def emptied(self) -> ObservedAttempt | None:
        """The first retry that came without the body."""
        return next((one for one in self.attempts if one.lost_body_of(self.first)), None)

    @property
    def unproven(self) -> ObservedAttempt | None:
        """The first retry that lost its signature or was signed wrongly, and kept its body."""
        kept = (after for _, after in self.retries() if not after.lost_body_of(self.first))
        return next((one for one in kept if one.proof < self.first.proof), None)

    @property
    def failures(self) -> list[ObservedAttempt]:
        """Those before the first 2xx."""
        return list(takewhile(lambda one: one.failed, self.attempts))

    @property
    def waits(self) -> list[float]:
        """The sender's own schedule, so only up to any answer that told it what to do."""
        own = takewhile(lambda pair: _is_plain_failure(pair[0]), pairwise(self.attempts))
        return [wait(before, after) for before, after in own]


def wait(before: ObservedAttempt, after: ObservedAttempt) -> float:
    return max(0, after.start - before.end)


def _is_plain_failure(one: ObservedAttempt) -> bool:
    told = one.retry_after or 300 <= one.status < 400
    return one.failed and not told and one.attempt.outcome not in ("stalling", "interrupted")


def group(reader: Reader, attempts: Sequence[ObservedAttempt]) -> list[Delivery]:
    """In the order of their first attempts."""
    follows = {one.attempt.id: found for one in attempts if (found := followers(reader, one))}
    following = {id for found in follows.values() for id in found}
    # With no id, equal requests that were all turned away may as well be a monitor's pings.
    telling = (one for one in attempts if one.has_id or one.event.state != "rejected")
    own = [one for one in telling if one.attempt.id not in following]
    deliveries = _by_id(sorted(own, key=lambda one: one.attempt.id))
    deliveries = list(_join_new_ids(reader, _join_spoilt(reader, deliveries)))
    for delivery in deliveries:
        redirected = (one.attempt.id for one in delivery.attempts if one.attempt.id in follows)
        delivery.followed = {id: next(iter(follows[id].values())) for id in redirected}
    return deliveries


def _by_id(attempts: Sequence[ObservedAttempt]) -> list[Delivery]:
    def is_blank(one: ObservedAttempt) -> bool:
        """Such requests are equal, whatever events they were meant to carry."""
        return not (one.attempt.size or one.has_id)

    def key(one: ObservedAttempt) -> tuple[object, ...]:
        # A trigger fires once, so within its run, equal content with no id is one event.
        return one.id if one.run else one.event.seq, one.recipient, is_blank(one) and one.run

    firsts: dict[tuple[object, ...], ObservedAttempt] = {}
    for one in attempts:
        firsts.setdefault(key(one), one)
    # A run with a new event shows that the trigger makes new ones, so old ones are late retries.
    with_news = {(one.run, one.recipient) for one in firsts.values() if not is_blank(one)}
    deliveries: defaultdict[object, list[ObservedAttempt]] = defaultdict(list)
    for one in attempts:
        run = firsts[key(one)].run if (one.run, one.recipient) in with_news else one.run
        deliveries[key(one), run].append(one)
    return [Delivery(attempts) for attempts in deliveries.values()]


def _join_spoilt(reader: Reader, deliveries: Sequence[Delivery]) -> list[Delivery]:
    """Give back the retries that were stored apart because they lost their body or their proof."""
    joined: list[Delivery] = []
    latest: dict[object, Delivery] = {}
    for delivery in deliveries:
        new = delivery.first
        place = new.run, new.attempt.method, new.attempt.path
        # Outside a run, nothing but an id ties two requests together.
        keys = [(place, new.id), *([place] if new.run else [])]
        earlier = next((latest[key] for key in keys if key in latest), None)
        if earlier and _is_spoilt_retry(reader, earlier, delivery):
            earlier.altered |= _is_altered(reader, earlier.first, new)
            earlier.attempts += delivery.attempts
            earlier.attempts.sort(key=lambda one: one.attempt.id)
        else:
            joined.append(delivery)
            latest |= dict.fromkeys(keys, delivery)
    return joined


def _is_spoilt_retry(reader: Reader, earlier: Delivery, later: Delivery) -> bool:
    first, new = earlier.first, later.first
    before = [one for one in earlier.attempts if one.start < new.start]
    # Two that each retry, side by side, go to two recipients.
    side_by_side = len(later.attempts) > 1 and len(earlier.attempts) > len(before)
    if side_by_side or not before or not before[-1].failed:
        return False
    if new.lost_body_of(first):
        return new.id == first.id or not new.has_id
    if new.proof >= first.proof:
        return False
    return new.id == first.id or _is_same_body(reader, first, new)


def _is_altered(reader: Reader, first: ObservedAttempt, new: ObservedAttempt) -> bool:
    return not _is_same_body(reader, first, new) and _content(reader, first) != _content(
        reader, new
    )


def _is_same_body(reader: Reader, *pair: ObservedAttempt) -> bool:
    try:
        return len({reader.exchange(one.attempt.id)[0].body for one in pair}) == 1
    except EventDeleted:
        return False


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


def _content(reader: Reader, one: ObservedAttempt) -> str:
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
