"""Working out which attempts are retries of which, also when the sender changes its id."""

from collections import defaultdict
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
    """A sender's attempts to deliver one event to one recipient."""

    attempts: list[ObservedAttempt]
    followed: dict[int, str] = field(default_factory=dict)
    """For each attempt whose redirect was followed, the method that was used."""
    payload_changed: bool = False
    """A retry was stored as another event, and its payload differs in more than the id."""
    silence: float = 0
    """For how long after the last attempt we know that nothing more came."""
    finished: bool = False
    """The silence is so long that we expect no more attempts."""

    @property
    def first(self) -> ObservedAttempt:
        return self.attempts[0]

    @property
    def last(self) -> ObservedAttempt:
        return self.attempts[-1]

    def with_next(self) -> Iterator[tuple[ObservedAttempt, ObservedAttempt | None]]:
        """Each attempt, with the one after it."""
        return zip_longest(self.attempts, self.attempts[1:])

    def retries(self) -> list[tuple[ObservedAttempt, ObservedAttempt]]:
        """Each failure, with the attempt after it."""
        return [pair for pair in pairwise(self.attempts) if pair[0].failed]

    @property
    def is_inferred(self) -> bool:
        """No common id shows that the later attempts are retries, and not other events."""
        return any(not one.has_id or one.id != self.first.id for one in self.attempts[1:])

    @property
    def empty_retry(self) -> ObservedAttempt | None:
        """The first retry that came without the body."""
        return next((one for one in self.attempts if one.lost_body_of(self.first)), None)

    @property
    def badly_signed_retry(self) -> ObservedAttempt | None:
        """The first retry that lost its signature or was signed wrongly, and kept its body."""
        kept = (after for _, after in self.retries() if not after.lost_body_of(self.first))
        return next((one for one in kept if one.signature_level < self.first.signature_level), None)

    @property
    def failures(self) -> list[ObservedAttempt]:
        """The attempts before the first 2xx."""
        return list(takewhile(lambda one: one.failed, self.attempts))

    @property
    def waits(self) -> list[float]:
        """The waits that the sender chose itself: those before any Retry-After or redirect."""
        own = takewhile(lambda pair: _is_plain_failure(pair[0]), pairwise(self.attempts))
        return [wait(before, after) for before, after in own]


def wait(before: ObservedAttempt, after: ObservedAttempt) -> float:
    return max(0, after.start - before.end)


def _is_plain_failure(one: ObservedAttempt) -> bool:
    directed = one.retry_after or 300 <= one.status < 400
    return one.failed and not directed and one.attempt.outcome not in ("stalling", "interrupted")


def group(reader: Reader, attempts: Sequence[ObservedAttempt]) -> list[Delivery]:
    """The deliveries that these attempts make up, in the order in which they began."""
    follows = {one.attempt.id: found for one in attempts if (found := followers(reader, one))}
    following = {id for found in follows.values() for id in found}
    # Equal requests with no id that were all rejected may be a health check, and not retries.
    relevant = (one for one in attempts if one.has_id or one.event.state != "rejected")
    own = [one for one in relevant if one.attempt.id not in following]
    deliveries = _by_id(sorted(own, key=lambda one: one.attempt.id))
    deliveries = list(_join_new_ids(reader, _join_damaged(reader, deliveries)))
    for delivery in deliveries:
        redirected = (one.attempt.id for one in delivery.attempts if one.attempt.id in follows)
        delivery.followed = {id: next(iter(follows[id].values())) for id in redirected}
    return deliveries


def _by_id(attempts: Sequence[ObservedAttempt]) -> list[Delivery]:
    def is_blank(one: ObservedAttempt) -> bool:
        """Requests with no body and no id all look the same, even for different events."""
        return not (one.attempt.size or one.has_id)

    def key(one: ObservedAttempt) -> tuple[object, ...]:
        # A trigger sends one event, so within a run, equal content with no id is that event.
        return one.id if one.run else one.event.seq, one.recipient, is_blank(one) and one.run

    firsts: dict[tuple[object, ...], ObservedAttempt] = {}
    for one in attempts:
        firsts.setdefault(key(one), one)
    # If a run has a new event, the trigger makes new ids, so an old id there is a late retry.
    with_new_events = {(one.run, one.recipient) for one in firsts.values() if not is_blank(one)}
    deliveries: defaultdict[object, list[ObservedAttempt]] = defaultdict(list)
    for one in attempts:
        run = firsts[key(one)].run if (one.run, one.recipient) in with_new_events else one.run
        deliveries[key(one), run].append(one)
    return [Delivery(attempts) for attempts in deliveries.values()]


def _join_damaged(reader: Reader, deliveries: Sequence[Delivery]) -> list[Delivery]:
    """Join retries that were stored as other events because they lost their body or signature."""
    joined: list[Delivery] = []
    latest: dict[object, Delivery] = {}
    for delivery in deliveries:
        new = delivery.first
        place = new.run, new.attempt.method, new.attempt.path
        # Outside a run, nothing but an id ties two requests together.
        keys = [(place, new.id), *([place] if new.run else [])]
        earlier = next((latest[key] for key in keys if key in latest), None)
        if earlier and _is_damaged_retry(reader, earlier, delivery):
            earlier.payload_changed |= _payload_differs(reader, earlier.first, new)
            earlier.attempts += delivery.attempts
            earlier.attempts.sort(key=lambda one: one.attempt.id)
        else:
            joined.append(delivery)
            latest |= dict.fromkeys(keys, delivery)
    return joined


def _is_damaged_retry(reader: Reader, earlier: Delivery, later: Delivery) -> bool:
    first, new = earlier.first, later.first
    before = [one for one in earlier.attempts if one.start < new.start]
    # If both go on retrying at the same time, they are deliveries to two recipients.
    side_by_side = len(later.attempts) > 1 and len(earlier.attempts) > len(before)
    if side_by_side or not before or not before[-1].failed:
        return False
    if new.lost_body_of(first):
        return new.id == first.id or not new.has_id
    if new.signature_level >= first.signature_level:
        return False
    return new.id == first.id or _is_same_body(reader, first, new)


def _payload_differs(reader: Reader, first: ObservedAttempt, new: ObservedAttempt) -> bool:
    if _is_same_body(reader, first, new):
        return False
    return _content(reader, first) != _content(reader, new)


def _is_same_body(reader: Reader, *pair: ObservedAttempt) -> bool:
    try:
        return len({reader.exchange(one.attempt.id)[0].body for one in pair}) == 1
    except EventDeleted:
        return False


def _join_new_ids(reader: Reader, deliveries: Sequence[Delivery]) -> Iterator[Delivery]:
    """Count a new event as the retry of a failed one, unless the sender is seen to keep its ids.

    This holds only within a run. Anywhere else, it could simply be the sender's next event.
    """
    ids_are_kept = {one.first.recipient for one in deliveries if one.retries()}
    triggered = _triggered_events(reader, deliveries)
    sends_several, sends_copies = len(triggered) > 1, len(set(triggered)) < len(triggered)
    failed: defaultdict[object, dict[str, Delivery]] = defaultdict(dict)
    for delivery in deliveries:
        new = delivery.first
        if not new.run or new.recipient in ids_are_kept or sends_copies:
            yield delivery
            continue
        waiting = failed[new.recipient, new.attempt.name, new.run]
        content = match = _content(reader, new)
        if content not in waiting and not sends_several:
            match = next(reversed(waiting), content)
        if match in waiting and waiting[match].last.start < new.start:
            earlier = waiting.pop(match)
            earlier.attempts += delivery.attempts
            earlier.payload_changed |= match != content
            delivery = earlier
        else:
            yield delivery
        if delivery.last.failed:
            waiting[content] = delivery


def _triggered_events(reader: Reader, deliveries: Sequence[Delivery]) -> list[object]:
    """The recipient and content of each event that the trigger sends when all get a 200."""
    runs: defaultdict[str, list[ObservedAttempt]] = defaultdict(list)
    for delivery in deliveries:
        if delivery.first.run:
            runs[delivery.first.run].append(delivery.first)
    accepted = (run for run in runs.values() if all(one.status == 200 for one in run))
    return [(one.recipient, _content(reader, one)) for one in max(accepted, key=len, default=[])]


def _content(reader: Reader, one: ObservedAttempt) -> str:
    """A fingerprint of the payload that ignores the event's id and a JWT's times."""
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
