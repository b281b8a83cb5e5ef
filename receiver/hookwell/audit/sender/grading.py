"""What each case makes of a sender's deliveries."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from hookwell.audit.report import Grade
from hookwell.audit.sender import waits
from hookwell.audit.sender.attempts import ObservedAttempt
from hookwell.audit.sender.deliveries import Delivery, wait
from hookwell.render.text import clip
from hookwell.render.units import format_duration
from hookwell.senders import UNKNOWN

HAMMERING = 30
"""This many failed attempts at one event within a minute."""
GENTLE_WAIT = 30
"""A constant wait this long hammers nobody."""
LONGEST_TIMEOUT = 33
"""Standard Webhooks advises 30 s at most, and timers run late."""
NEW_SECOND = 1.25
"""Signed times are whole seconds, so closer attempts may rightly share one."""
PROMPT = 1
"""A slower 2xx may have come after the sender's timeout, unseen by us behind a proxy."""


class Finding(NamedTuple):
    grade: Grade
    evidence: str
    delivery: Delivery


Grader = Callable[[Sequence[Delivery]], Iterator[Finding]]


def each(judge: Callable[[Delivery], Iterator[tuple[Grade, str]]]) -> Grader:
    return lambda deliveries: (Finding(*found, one) for one in deliveries for found in judge(one))


def _retried(
    delivery: Delivery, failure: ObservedAttempt, what: str
) -> Iterator[tuple[Grade, str]]:
    if failure is not delivery.last:
        after = delivery.attempts[delivery.attempts.index(failure) + 1]
        yield "pass", f"It retried {format_duration(wait(failure, after))} after {what}."
    elif failure is delivery.first:  # A later one may have been the last that it allows.
        if delivery.over:
            told = f"No retry came in the {format_duration(delivery.silence)} after {what}."
            yield "fail", f"{told}\nIf it waits longer than that, lengthen the quiet time."
        else:
            yield "unknown", f"No retry has come yet after {what}."


def _stopped(delivery: Delivery, what: str) -> tuple[Grade, str]:
    if delivery.over:
        return "pass", f"Nothing came in the {format_duration(delivery.silence)} after {what}."
    return "unknown", f"Nothing has come since {what}, but it is too soon to tell."


def _all_attempts(delivery: Delivery) -> str:
    count = len(delivery.attempts)
    return "Both attempts" if count == 2 else f"All {count:,} attempts"


@each
def retry(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    first = delivery.first
    # Many senders take a 4xx as final, which is no flaw.
    if first.status >= 500 or (first.status >= 400 and len(delivery.attempts) > 1):
        yield from _retried(delivery, first, f"a {first.status}")


def backoff(deliveries: Sequence[Delivery]) -> Iterator[Finding]:
    if not (retried := [one for one in deliveries if one.waits]):
        return
    longest = max(retried, key=lambda one: len(one.waits))
    seen = waits.listed(longest.waits)
    match waits.shape([one.waits for one in retried]):
        case "growing":
            yield Finding("pass", f"It backs off, with {seen}.", longest)
        case "immediate":
            yield Finding("fail", f"It retries at once, with {seen}.", longest)
        case "constant":
            grade: Grade = "fail" if longest.waits[0] < GENTLE_WAIT else "warn"
            yield Finding(grade, f"It does not slow down, with {seen}.", longest)
        case "shrinking":
            grade = "fail" if longest.waits[-1] < GENTLE_WAIT else "warn"
            yield Finding(grade, f"It speeds up, with {seen}.", longest)
        case "unclear":
            yield Finding("unknown", f"Whether it backs off cannot be told from {seen}.", longest)


@each
def same_id(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    if not delivery.retries():
        return
    first = delivery.first
    # Without its body, or what shows its sender, a retry's id cannot be read.
    alike = (one for one in delivery.attempts if one.event.sender == first.event.sender)
    readable = [one for one in alike if one.has_id or not one.lost_body_of(first)]
    ids = list(dict.fromkeys(one.id for one in readable))
    if not first.has_id:
        yield "unknown", "It sends no id that Hookwell knows of."
    elif len(ids) == 1 and len(readable) < len(delivery.attempts):
        yield "unknown", "A retry had lost too much for its id to be read."
    elif len(ids) == 1:
        yield "pass", f"{_all_attempts(delivery)} had the same id."
    else:
        told = f"A retry had a new id: {clip(ids[0], 40)}, then {clip(ids[1], 40)}."
        doubt = "\nIf those were two events, make the trigger fire only one."
        yield "fail", told + doubt * delivery.altered


@each
def same_payload(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    if emptied := delivery.emptied:
        yield "fail", f"Attempt {delivery.attempts.index(emptied) + 1} had an empty body."
    if delivery.altered:
        yield "fail", "A retry had another payload."
    for number, (before, after) in enumerate(pairwise(delivery.attempts), 2):
        same_event = before.event.seq == after.event.seq
        changed = same_event and before.attempt.version != after.attempt.version
        # An id that was guessed may be a resource's, which its next event shares.
        if changed and (before.failed or before.event.sender != UNKNOWN):
            yield "fail", f"Attempt {number} had the same id and another payload."
    if delivery.retries():
        yield "pass", f"{_all_attempts(delivery)} had the same payload."


@each
def fresh_signature(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    if not delivery.retries():
        return
    if spoilt := delivery.unproven:
        number = delivery.attempts.index(spoilt) + 1
        if not spoilt.proof:
            told = f"Attempt {number} had no signature, though the first had one."
        else:
            told = (
                f"Attempt {number} did not verify ({spoilt.attempt.reason}), though the first did."
            )
        if spoilt.run:
            yield "fail", told
        else:
            yield "warn", f"{told}\nThat may be a change of secret, or someone else's request."
        return
    attempts = delivery.attempts[: len(delivery.failures) + 1]
    if not all(one.signed_time for one in attempts):
        yield "unknown", "It has no signature that covers a time."
        return
    alike = [list(same) for _, same in groupby(attempts, lambda one: one.signed_time)]
    age = max(same[-1].start - same[0].start for same in alike)
    if age > NEW_SECOND:
        yield "warn", f"A retry {format_duration(age)} later had the same signed time."
    elif len(alike) > 1:
        yield "pass", "The signed time moved on with the retries."
    else:
        yield "unknown", "The retries came too close together for the signed time to move on."


@each
def success(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    for one, after in delivery.steps():
        if one.failed or one.attempt.duration > PROMPT:
            continue
        if after is None:
            # Outside a run, a repeat with no id would have been stored as another event.
            if one.status != 200 and (one.has_id or one.run):
                yield _stopped(delivery, f"a {one.status}")
        elif after.start > one.end and after.attempt.version == one.attempt.version:
            told = f"It came again {format_duration(wait(one, after))} after a {one.status}."
            if one.run or one.status != 200:
                yield "fail", told
            else:
                yield "warn", f"{told}\nThat may be a redelivery by hand, or a lost answer."


@each
def reset(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    names = {"reset": "a reset", "close": "a closed connection", "garbage": "an answer of garbage"}
    if broken := next((one for one in delivery.attempts if one.attempt.outcome in names), None):
        yield from _retried(delivery, broken, names[broken.attempt.outcome])


@each
def timeout(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    slowest = max(delivery.attempts, key=lambda one: one.attempt.duration)
    took = format_duration(slowest.attempt.duration)
    if slowest.attempt.duration > LONGEST_TIMEOUT:
        yield "warn", f"It was still waiting for an answer after {took}."
    elif slowest.attempt.duration > PROMPT and slowest.attempt.outcome == "answered":
        yield "unknown", f"It waited {took} for an answer, and got one."
    if left := next((one for one in delivery.attempts if one.attempt.outcome == "gave-up"), None):
        what = f"it had waited {format_duration(left.attempt.duration)} for an answer"
        yield from _retried(delivery, left, what)


def retry_after(deliveries: Sequence[Delivery]) -> Iterator[Finding]:
    usual = waits.typical([one.waits for one in deliveries])
    for delivery in deliveries:
        for position, (one, after) in enumerate(delivery.steps()):
            if not (asked := one.retry_after):
                continue
            what = f"a {one.status} with Retry-After: {clip(one.answer['retry-after'], 40)}"
            if after is None:
                if one.retry_is_due:
                    yield from (Finding(*told, delivery) for told in _retried(delivery, one, what))
                continue
            told = f"It retried {format_duration(wait(one, after))} after {what}."
            if wait(one, after) < asked - waits.NOISE:
                yield Finding("warn", told, delivery)
            elif position < len(usual) and usual[position] >= asked:
                yield Finding("unknown", f"{told} It waits that long anyway.", delivery)
            else:
                yield Finding("pass", told, delivery)


@each
def gone(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    for one, after in delivery.steps():
        if one.status == 410 and after:
            yield "warn", f"It came again {format_duration(wait(one, after))} after a 410."
        elif one.status == 410 and one is delivery.first:
            yield _stopped(delivery, "a 410")


@each
def redirect(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    for one, after in delivery.steps():
        if method := delivery.followed.get(one.attempt.id):
            lost = ", which drops the payload" * (method == "GET")
            yield "warn", f"It followed a {one.status} with a {method}{lost}."
        elif one.redirect and after:
            yield "pass", f"It did not follow a {one.status}, and tried the same URL again."
        elif one.redirect:
            yield _stopped(delivery, f"a {one.status}")


@each
def gives_up(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    failures = delivery.failures
    if len(failures) < 2 or any(one.status == 410 for one in failures):
        return
    spans = (b.start - a.start for a, b in zip(failures, failures[HAMMERING - 1 :], strict=False))
    seen = f"{len(failures):,} attempts in {format_duration(failures[-1].end - failures[0].start)}"
    if any(span < 60 for span in spans):
        yield "fail", f"It kept on, with {seen}."
    elif delivery.over and failures[-1] is delivery.last:
        yield "pass", f"It stopped after {seen}."
    else:
        yield "unknown", f"It was not seen to stop, after {seen}."
