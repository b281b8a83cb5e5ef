"""A function for each case, which grades a sender's deliveries."""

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

TOO_MANY_ATTEMPTS = 30
"""This many failed attempts at one event within a minute hammer the receiver."""
GENTLE_WAIT = 30
"""A constant wait of this many seconds does little harm, so it is only a warning."""
LONGEST_TIMEOUT = 33
"""Standard Webhooks advises 30 s at most, and timers run late."""
SAME_SECOND = 1.25
"""Signed times are whole seconds, so closer attempts may rightly share one."""
SLOW_ANSWER = 1
"""A slower 2xx may have missed the sender's timeout. Behind a proxy, we would not notice."""


class Finding(NamedTuple):
    grade: Grade
    evidence: str
    delivery: Delivery


Grader = Callable[[Sequence[Delivery]], Iterator[Finding]]


def per_delivery(grade: Callable[[Delivery], Iterator[tuple[Grade, str]]]) -> Grader:
    return lambda deliveries: (Finding(*found, one) for one in deliveries for found in grade(one))


def _grade_retry(
    delivery: Delivery, failure: ObservedAttempt, what: str
) -> Iterator[tuple[Grade, str]]:
    if failure is not delivery.last:
        after = delivery.attempts[delivery.attempts.index(failure) + 1]
        yield "pass", f"It retried {format_duration(wait(failure, after))} after {what}."
    elif failure is delivery.first:  # After a later failure, it may have run out of attempts.
        if delivery.finished:
            evidence = f"No retry came in the {format_duration(delivery.silence)} after {what}."
            yield "fail", f"{evidence}\nIf it waits longer than that, set a longer quiet time."
        else:
            yield "unknown", f"No retry has come yet after {what}."


def _grade_silence(delivery: Delivery, what: str) -> tuple[Grade, str]:
    if delivery.finished:
        return "pass", f"Nothing came in the {format_duration(delivery.silence)} after {what}."
    return "unknown", f"Nothing has come since {what}, but it is too soon to tell."


def _all_attempts(delivery: Delivery) -> str:
    count = len(delivery.attempts)
    return "Both attempts" if count == 2 else f"All {count:,} attempts"


@per_delivery
def retry(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    first = delivery.first
    # Many senders treat a 4xx as final, which is not a flaw.
    if first.status >= 500 or (first.status >= 400 and len(delivery.attempts) > 1):
        yield from _grade_retry(delivery, first, f"a {first.status}")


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
            yield Finding("unknown", f"It is unclear whether it backs off, with {seen}.", longest)


@per_delivery
def same_id(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    if not delivery.retries():
        return
    first = delivery.first
    # A retry's id cannot be read if it lost its body, or the headers that identify its sender.
    alike = (one for one in delivery.attempts if one.event.sender == first.event.sender)
    readable = [one for one in alike if one.has_id or not one.lost_body_of(first)]
    ids = list(dict.fromkeys(one.id for one in readable))
    if not first.has_id:
        yield "unknown", "It sends no id that Hookwell knows of."
    elif len(ids) == 1 and len(readable) < len(delivery.attempts):
        yield "unknown", "A retry had lost its body or headers, so its id could not be read."
    elif len(ids) == 1:
        yield "pass", f"{_all_attempts(delivery)} had the same id."
    else:
        evidence = f"A retry had a new id: {clip(ids[0], 40)}, then {clip(ids[1], 40)}."
        if delivery.payload_changed:
            evidence += "\nIf those were two events, make the trigger send only one."
        yield "fail", evidence


@per_delivery
def same_payload(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    if empty := delivery.empty_retry:
        yield "fail", f"Attempt {delivery.attempts.index(empty) + 1} had an empty body."
    if delivery.payload_changed:
        yield "fail", "A retry had a different payload."
    for number, (before, after) in enumerate(pairwise(delivery.attempts), 2):
        same_event = before.event.seq == after.event.seq
        changed = same_event and before.attempt.version != after.attempt.version
        # A guessed id may be a resource's id, which that resource's next event has too.
        if changed and (before.failed or before.event.sender != UNKNOWN):
            yield "fail", f"Attempt {number} had the same id and a different payload."
    if delivery.retries():
        yield "pass", f"{_all_attempts(delivery)} had the same payload."


@per_delivery
def fresh_signature(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    if not delivery.retries():
        return
    if bad := delivery.badly_signed_retry:
        number = delivery.attempts.index(bad) + 1
        if not bad.signature_level:
            evidence = f"Attempt {number} had no signature, though the first had one."
        else:
            evidence = (
                f"Attempt {number} did not verify ({bad.attempt.reason}), though the first did."
            )
        if bad.run:
            yield "fail", evidence
        else:
            yield "warn", f"{evidence}\nThat may be a change of secret, or someone else's request."
        return
    attempts = delivery.attempts[: len(delivery.failures) + 1]
    if not all(one.signed_time for one in attempts):
        yield "unknown", "It has no signature that covers a time."
        return
    alike = [list(same) for _, same in groupby(attempts, lambda one: one.signed_time)]
    age = max(same[-1].start - same[0].start for same in alike)
    if age > SAME_SECOND:
        yield "warn", f"A retry {format_duration(age)} later had the same signed time."
    elif len(alike) > 1:
        yield "pass", "The retries were signed with a new time."
    else:
        yield "unknown", "The retries came too close together for the signed time to change."


@per_delivery
def success(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    for one, after in delivery.with_next():
        if one.failed or one.attempt.duration > SLOW_ANSWER:
            continue
        if after is None:
            # Outside a run, a repeat with no id would have been stored as another event.
            if one.status != 200 and (one.has_id or one.run):
                yield _grade_silence(delivery, f"a {one.status}")
        elif after.start > one.end and after.attempt.version == one.attempt.version:
            evidence = f"It came again {format_duration(wait(one, after))} after a {one.status}."
            if one.run or one.status != 200:
                yield "fail", evidence
            else:
                yield "warn", f"{evidence}\nThat may be a manual redelivery, or a lost answer."


@per_delivery
def reset(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    names = {
        "reset": "a reset",
        "close": "a closed connection",
        "garbage": "an answer that was not HTTP",
    }
    if broken := next((one for one in delivery.attempts if one.attempt.outcome in names), None):
        yield from _grade_retry(delivery, broken, names[broken.attempt.outcome])


@per_delivery
def timeout(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    slowest = max(delivery.attempts, key=lambda one: one.attempt.duration)
    took = format_duration(slowest.attempt.duration)
    if slowest.attempt.duration > LONGEST_TIMEOUT:
        yield "warn", f"It was still waiting for an answer after {took}."
    elif slowest.attempt.duration > SLOW_ANSWER and slowest.attempt.outcome == "answered":
        yield "unknown", f"It waited {took} for an answer, and got one."
    hung_up = next((one for one in delivery.attempts if one.attempt.outcome == "gave-up"), None)
    if hung_up:
        what = f"it had waited {format_duration(hung_up.attempt.duration)} for an answer"
        yield from _grade_retry(delivery, hung_up, what)


def retry_after(deliveries: Sequence[Delivery]) -> Iterator[Finding]:
    usual = waits.typical([one.waits for one in deliveries])
    for delivery in deliveries:
        for position, (one, after) in enumerate(delivery.with_next()):
            if not (asked := one.retry_after):
                continue
            what = f"a {one.status} with Retry-After: {clip(one.answer['retry-after'], 40)}"
            if after is None:
                if one.is_retryable:
                    for grade, evidence in _grade_retry(delivery, one, what):
                        yield Finding(grade, evidence, delivery)
                continue
            evidence = f"It retried {format_duration(wait(one, after))} after {what}."
            if wait(one, after) < asked - waits.NOISE:
                yield Finding("warn", evidence, delivery)
            elif position < len(usual) and usual[position] >= asked:
                yield Finding("unknown", f"{evidence} It waits that long anyway.", delivery)
            else:
                yield Finding("pass", evidence, delivery)


@per_delivery
def gone(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    for one, after in delivery.with_next():
        if one.status == 410 and after:
            yield "warn", f"It came again {format_duration(wait(one, after))} after a 410."
        elif one.status == 410 and one is delivery.first:
            yield _grade_silence(delivery, "a 410")


@per_delivery
def redirect(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    for one, after in delivery.with_next():
        if method := delivery.followed.get(one.attempt.id):
            lost = ", which drops the payload" if method == "GET" else ""
            yield "warn", f"It followed a {one.status} with a {method}{lost}."
        elif one.redirect and after:
            yield "pass", f"It did not follow a {one.status}, and tried the same URL again."
        elif one.redirect:
            yield _grade_silence(delivery, f"a {one.status}")


@per_delivery
def gives_up(delivery: Delivery) -> Iterator[tuple[Grade, str]]:
    failures = delivery.failures
    if len(failures) < 2 or any(one.status == 410 for one in failures):
        return
    windows = zip(failures, failures[TOO_MANY_ATTEMPTS - 1 :], strict=False)
    seen = f"{len(failures):,} attempts in {format_duration(failures[-1].end - failures[0].start)}"
    if any(last.start - first.start < 60 for first, last in windows):
        yield "fail", f"It kept retrying, with {seen}."
    elif delivery.finished and failures[-1] is delivery.last:
        yield "pass", f"It stopped after {seen}."
    else:
        yield "unknown", f"It was not seen to stop, after {seen}."
