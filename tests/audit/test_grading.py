"""Verdicts that depend on exact times, tested on deliveries with made-up times."""

import random
import time
from collections import Counter

import pytest
from msgspec.structs import replace

from hookwell.audit.sender import waits
from hookwell.audit.sender.attempts import load
from hookwell.audit.sender.cases import judge
from hookwell.audit.sender.deliveries import Delivery
from hookwell.audit.sender.passive import audit_stored
from hookwell.audit.sender.policy import Policy
from hookwell.audit.sender.stages import stages
from hookwell.config.settings import Sources
from hookwell.filters import Filter
from hookwell.testing import Hookwell
from tests.support import post

FULL_JITTER = (0, 1)


@pytest.fixture(scope="module")
def delivery():
    """Makes a delivery of stored failures, moved in time to have these waits."""
    with Hookwell() as receiver, receiver.reader() as reader:
        post(receiver.url, b"x")
        (seen,) = load(reader, reader.attempts(receiver.events()[0].seq))

    def make(gaps, answer=None, **changes):
        changes = {"status": 500, "duration": 0} | changes
        starts = [sum(gaps[:n]) + n * changes["duration"] for n in range(len(gaps) + 1)]
        moved = (replace(seen.attempt, id=int(start * 1e6), **changes) for start in starts)
        return Delivery(
            [seen._replace(attempt=one, answer=answer or {}) for one in moved], finished=True
        )

    return make


@pytest.mark.parametrize(
    ("gaps", "grade"),
    [
        ([1, 2, 4], "pass"),
        ([1, 2, 3], "pass"),
        ([5, 300, 1800], "pass"),
        ([0, 0.4, 0.8], "pass"),
        ([1, 2, 4, 4, 4, 4], "pass"),
        ([0.9, 0.2, 3.1], "unknown"),
        ([1, 1.4], "unknown"),
        ([0.03, 0.01, 0.04], "unknown"),
        ([0.002, 0.028, 0.003], "fail"),
        ([1, 1.02, 1.01], "fail"),
        ([300, 300, 301], "warn"),
        ([0.9, 0.3, 1.1], "unknown"),
        ([0.001], "unknown"),
        ([], "unknown"),
    ],
)
def test_backoff(delivery, gaps, grade):
    assert judge("backoff", [delivery(gaps)]).verdict == grade


def backoff_grades(delivery, gaps, spread):
    """How often each verdict comes in 300 simulated audits of a sender with this jitter."""
    dice, grades = random.Random(1), Counter()
    for _ in range(300):
        seen = []
        for _ in stages(["backoff"], seen, 40):
            seen.append(delivery([gap * dice.uniform(*spread) for gap in gaps]))
        grades[judge("backoff", seen).verdict] += 1
    return grades


@pytest.mark.parametrize("first", [0.1, 0.5])
@pytest.mark.parametrize("spread", [(0.9, 1.1), (0.5, 1.5), (0.5, 1), FULL_JITTER])
def test_jitter_raises_no_false_alarm(delivery, first, spread):
    grades = backoff_grades(delivery, [first, 2 * first, 4 * first], spread)
    assert grades.keys() <= {"pass", "unknown"}
    assert grades["pass"] > 270


@pytest.mark.parametrize("gaps", [[1, 1], [1, 1, 1]])
@pytest.mark.parametrize("spread", [(0.5, 1.5), FULL_JITTER])
def test_jitter_seldom_makes_a_constant_wait_pass(delivery, gaps, spread):
    assert backoff_grades(delivery, gaps, spread)["pass"] < 15


def test_one_long_wait_among_many_does_not_hide_that_it_retries_at_once(delivery):
    seen = [delivery([0.002, 0.003, 0.002])] * 20 + [delivery([0.002, 0.003, 60])]
    assert "retries at once" in judge("backoff", seen).evidence


@pytest.mark.parametrize("gaps", [[1, 2], [1, 5, 30], [5, 10, 30], [0.5, 0.76, 1.13], [10, 21, 30]])
def test_one_stored_event_shows_backoff_if_its_waits_rise_steadily(delivery, gaps):
    assert judge("backoff", [delivery(gaps)]).verdict == "pass"


def test_no_more_events_are_asked_for_once_the_trigger_sends_none(delivery):
    asked = stages(["backoff"], [delivery([0.25, 0.35, 0.9])], 40)
    assert [stage.required for stage in asked if stage.name == "backoff"] == [False]


def test_two_waits_show_backoff_once_they_are_seen_again(delivery):
    assert backoff_grades(delivery, [1, 2], (1, 1)).keys() == {"pass"}


@pytest.mark.parametrize(
    ("header", "gap", "grade"),
    [
        ("5", 0.028, "warn"),
        ("5", 5.001, "pass"),
        ("Thu, 01 Jan 1970 00:00:05 GMT", 2, "warn"),
        ("Thu, 01 Jan 1970 00:00:05 GMT", 6, "pass"),
        ("soon", 0, "unknown"),
    ],
)
def test_retry_after(delivery, header, gap, grade):
    asked = delivery([gap], {"retry-after": header}, status=429)
    assert judge("retry-after", [asked]).verdict == grade


def test_a_wait_that_the_sender_takes_anyway_does_not_show_that_it_reads_retry_after(delivery):
    seen = [delivery([10]), delivery([10], {"retry-after": "5"}, status=429)]
    assert judge("retry-after", seen).verdict == "unknown"


def test_waiting_longer_than_is_advised_for_an_answer_is_a_warning(delivery):
    assert judge("timeout", [delivery([], status=200, duration=34)]).verdict == "warn"


def test_the_policy_in_words(delivery):
    timed_out = delivery([1.2], status=None, outcome="gave-up", duration=10)
    assert str(Policy.observed([delivery([0.8, 2, 4]), timed_out])) == (
        "4 attempts; waits of 1, 2 and 4 s, with jitter; gives up on an answer after 10 s"
    )
    assert waits.listed([5, 300, 7200]) == "waits of 5 s, 5 min and 2 h"


def test_a_day_of_silence_fails_only_a_sender_that_states_its_policy(receiver):
    receiver.respond(500)
    for sample in ("checkout.paid", "slack/app_mention"):
        receiver.send(sample, attempts=1)
    senders, listening = Sources().load().senders, (0, time.time() + 86400)
    with receiver.reader() as reader:
        audits = audit_stored(reader, Filter(), ["retry"], senders, listening, None)
        grades = {audit.sender: audit["retry"].verdict for audit in audits}
    assert grades == {"epoch": "unknown", "slack": "fail"}
    assert Policy.described(senders["alertmanager"]) is None
    assert Policy.described(senders["gitea"]).timeout is None


@pytest.mark.parametrize("gaps", [[1.2, 0.6, 0.3], [1.2, 0.6], [2, 1, 1, 1]])
def test_waits_that_shrink_each_time_are_no_backoff_and_no_jitter(delivery, gaps):
    seen = []
    for _ in stages(["backoff"], seen, 40):
        seen.append(delivery(gaps))
        assert not Policy.observed(seen).jitter
    verdict = judge("backoff", seen)
    assert (verdict.verdict, "speeds up" in verdict.evidence) == ("fail", True)
    assert judge("backoff", seen[:1]).verdict == "unknown"  # Once may be bad luck.


@pytest.mark.parametrize(("gaps", "words"), [([1], "Both attempts"), ([1, 2], "All 3 attempts")])
def test_attempts_are_counted_in_plain_words(delivery, gaps, words):
    assert judge("same-payload", [delivery(gaps)]).evidence == f"{words} had the same payload."
