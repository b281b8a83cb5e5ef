"""Audits that stage failures, through the testing API."""

import asyncio
import hmac
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import aiohttp
import pytest
import urllib3

from hookwell.senders.keyring import Secret
from hookwell.testing import Emulator, Hookwell, HookwellError
from tests.audit.sender import FLAWS, deliver
from tests.support import OTHER_SECRET, post, token, until

QUICK = {"quiet_for": 0.2}


def grades(audit):
    return {verdict.case: verdict.verdict for verdict in audit}


def audit_of(flaw, cases=(), **options):
    with Hookwell() as receiver:
        url, secret = receiver.url, receiver.secret
        return receiver.audit(lambda: deliver(url, secret, flaw, **options), cases=cases, **QUICK)


@pytest.fixture(scope="module")
def audits():
    """They mostly sleep, so they all run at once."""
    with ThreadPoolExecutor(len(FLAWS) + 1) as pool:
        found = {None: pool.submit(audit_of, None, timeout=2)}
        for flaw, (case, _) in FLAWS.items():
            base = {"never-gives-up": 0.01, "old-signature": 0.4}.get(flaw, 0.2)
            if flaw not in ("no-timeout", "no-wait", "constant-wait"):
                found[flaw] = pool.submit(audit_of, flaw, [case], base=base, timeout=2)
        yield found


def test_a_sender_with_no_flaw_passes_every_case(audits):
    audit = audits[None].result()
    assert set(grades(audit).values()) == {"pass"}, audit
    assert (audit.policy.attempts, audit.policy.stopped, len(audit.policy.waits)) == (4, True, 3)
    assert str(audit.policy).startswith("4 attempts; waits of ")


# Verdicts that depend on exact times are in test_grading.py.
@pytest.mark.parametrize("flaw", sorted(FLAWS.keys() - {"no-timeout", "no-wait", "constant-wait"}))
def test_a_flaw_is_found_with_its_evidence_source_and_fix(audits, flaw):
    case, grade = FLAWS[flaw]
    audit = audits[flaw].result()
    assert grades(audit) == {case: grade}, audit
    assert all([audit[case].evidence, audit[case].source, audit[case].fix])
    assert bool(audit) == (grade == "warn")


def test_a_new_id_is_one_flaw_and_not_also_a_missing_retry():
    audit = audit_of("new-id", ["retry", "same-id", "same-payload", "reset"], base=0.01)
    assert [verdict.case for verdict in audit if verdict.verdict != "pass"] == ["same-id"]


def test_a_timeout_that_was_not_seen_in_time_is_unknown(receiver):
    audit = receiver.audit(
        lambda: deliver(receiver.url, flaw="no-timeout"), cases="timeout", timeout=1.2, **QUICK
    )
    assert grades(audit) == {"timeout": "unknown"}


def test_urllib3_with_one_id_for_every_call(receiver):
    retry = urllib3.Retry(3, allowed_methods=None, status_forcelist=[500], backoff_factor=0.2)
    with urllib3.PoolManager(retries=retry, timeout=1) as pool:
        audit = receiver.audit(lambda: pool.request("POST", receiver.url, json={"id": 7}), **QUICK)
    others = {case: grade for case, grade in grades(audit).items() if grade != "pass"}
    assert others == {"fresh-signature": "unknown", "redirect": "warn"}, audit
    assert audit.policy.attempts == 4


def test_urllib3_by_default_loses_a_post(receiver):
    with urllib3.PoolManager() as pool:
        audit = receiver.audit(
            lambda: pool.request("POST", receiver.url, json={}), cases=["retry", "reset"], **QUICK
        )
    assert grades(audit) == {"retry": "fail", "reset": "fail"}


def test_with_no_id_a_repeat_after_204_and_a_changed_payload_are_still_caught(receiver):
    def send(bodies):
        any(post(receiver.url, body).status == 200 for body in bodies)

    audit = receiver.audit(lambda: send([b"same"] * 3), cases=["success", "same-id"], **QUICK)
    assert grades(audit) == {"same-id": "unknown", "success": "fail"}
    audit = receiver.audit(lambda: send([b"1", b"2"]), cases=["retry", "same-payload"], **QUICK)
    assert grades(audit) == {"retry": "pass", "same-payload": "fail"}


def test_a_redirect_that_is_followed_with_a_get_is_caught(receiver):
    def send():
        location = post(receiver.url + "/hook", b"{}").headers["Location"]
        time.sleep(0.1)  # A slow follower, which comes once the redirect has been looked at.
        post(receiver.url + location, method="GET")

    assert "with a GET" in receiver.audit(send, cases="redirect", **QUICK)["redirect"].evidence


def test_a_trigger_that_fires_two_events_raises_no_false_alarm(receiver):
    def send():
        for _ in range(2):
            deliver(receiver.url, base=0.01)

    audit = receiver.audit(send, cases=["same-id", "success", "gone"], **QUICK)
    assert set(grades(audit).values()) == {"pass"}, audit


@pytest.mark.parametrize("samples", [("a", "b"), ("a", "a")], ids=["different", "equal"])
def test_a_second_event_does_not_pass_for_a_retry_with_a_new_id(receiver, samples):
    ids = itertools.count()

    def send():
        for sample in samples:
            post(receiver.url, sample.encode(), {"X-Event-Id": f"e{next(ids)}"})

    audit = receiver.audit(send, cases=["retry", "same-id"], **QUICK)
    assert grades(audit) == {"retry": "fail", "same-id": "unknown"}


def test_a_request_that_is_sent_twice_whatever_the_answer_fails_the_audit(receiver):
    audit = receiver.audit(lambda: [post(receiver.url, b"x") for _ in "12"], cases="retry", **QUICK)
    assert "after a 200" in audit["success"].evidence
    assert not audit


def test_a_trigger_that_works_only_once_is_enough_for_one_case(receiver):
    bodies = iter([b"x"])

    def send():
        for body in bodies:
            while post(receiver.url, body).status != 200:
                pass

    assert grades(receiver.audit(send, cases="retry", **QUICK)) == {"retry": "pass"}


def test_another_event_from_a_trigger_that_works_only_once_does_not_pass_for_a_retry(receiver):
    bodies = iter([b"order created", b"order paid"])
    with pytest.raises(HookwellError, match="Nothing"):
        receiver.audit(lambda: [post(receiver.url, b) for b in bodies], cases="retry", **QUICK)


def test_a_retry_that_comes_during_a_later_case_still_counts(receiver):
    ids = itertools.count()

    def send():
        if id := next(ids):
            post(receiver.url, token("0"))
        post(receiver.url, token(str(id)))

    audit = receiver.audit(send, cases=["retry", "success"], **QUICK)
    assert grades(audit) == {"retry": "pass", "success": "pass"}


def test_a_sender_that_outlives_its_trigger_is_watched_to_its_end(receiver):
    def send():
        for wait in (0, 0.34, 0.4, 1.6):  # As jitter made them for a real sender.
            time.sleep(wait)
            post(receiver.url, token("a"))

    audit = receiver.audit(threading.Thread(target=send).start, cases="gives-up")
    assert (grades(audit), audit.policy.attempts) == ({"gives-up": "pass"}, 4)


def test_silence_before_a_described_retry_is_due_is_unknown(receiver):
    def send():
        request = receiver.sign("stripe/invoice.payment_failed")
        post(receiver.url, request.body, request.headers)

    assert grades(receiver.audit(send, cases="retry")) == {"retry": "unknown"}


def test_the_emulator_keeps_the_policy_that_is_documented(receiver):
    with Emulator(time_scale=1) as emulator:
        emulator.connect(receiver)
        cases = ["backoff", "same-id", "same-payload", "fresh-signature", "redirect", "gives-up"]
        audit = receiver.audit(lambda: emulator.play("checkout.paid"), cases=cases, **QUICK)
    assert set(grades(audit).values()) == {"pass"}, audit
    assert (audit.policy.attempts, audit.policy.stopped) == (4, True)
    assert all(seen > told - 0.05 for seen, told in zip(audit.policy.waits, (1, 2, 4), strict=True))


def test_nothing_arriving_is_an_error_that_names_what_the_trigger_raised(receiver):
    with pytest.raises(HookwellError, match=r"Nothing came to http.*raised ZeroDivisionError"):
        receiver.audit(lambda: 1 / 0, **QUICK)
    until(lambda: not receiver.control.status().rules)


async def test_an_async_trigger_runs_on_the_tests_own_loop(receiver):
    async with aiohttp.ClientSession() as session:
        audit = await receiver.audit_async(
            lambda: session.post(receiver.url, json={}), cases="retry", **QUICK
        )
    assert grades(audit) == {"retry": "fail"}
    with pytest.raises(HookwellError, match="audit_async"):
        receiver.audit(asyncio.sleep)


@pytest.mark.parametrize("relay", [False, True])
def test_only_genuine_events_reach_the_app_and_the_rules_are_left_alone(app, relay):
    with Hookwell(forward=app.url, relay=relay, respond="418") as receiver:
        genuine, statuses = token("genuine", receiver.secret), []
        bodies = [token("forged", OTHER_SECRET), b"unsigned", genuine]

        def send():
            statuses.extend(post(receiver.url, body).status for body in bodies)

        receiver.audit(send, cases="success", filter="method:post", **QUICK)
        receiver.wait("app:ok")
        assert statuses == [204] * 3
        assert [request.body for request in app.received] == [genuine]
        assert [event.verified for event in receiver.events()] == [False, False, True]
        assert post(receiver.url, b"unsigned").status == 401
        assert post(receiver.url, token("later", receiver.secret)).status == 418


def test_other_traffic_is_not_judged_and_is_answered_as_usual_once_the_sender_is_known(receiver):
    statuses = []

    def send():
        post(receiver.url + "/health", method="GET")
        statuses.append(post(receiver.url, token()).status)
        deliver(receiver.url + "/hook", base=0.01)

    audit = receiver.audit(send, cases=["retry", "reset"], **QUICK)
    assert (grades(audit), statuses) == ({"retry": "pass", "reset": "pass"}, [500, 200])
    assert 'Only sender:unknown path:"/hook" was judged' in audit.summary()
    receiver.audit(send, cases="retry", filter="path:/hook", **QUICK)
    assert statuses[2:] == [200]


def test_two_senders_that_cannot_be_told_apart_are_not_guessed_at(receiver):
    with pytest.raises(HookwellError, match="sender:epoch or sender:unknown"):
        receiver.audit(lambda: [post(receiver.url, b) for b in (token(), b"x")], **QUICK)


def github(secret, body):
    headers = {"X-GitHub-Event": "push", "X-GitHub-Delivery": "d1"}
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return body, headers | ({"X-Hub-Signature-256": signature} if secret else {})


BODY = b'{"id": "evt_1"}'
GOOD = github("right", BODY)


@pytest.mark.parametrize(
    ("attempts", "case", "evidence"),
    [
        ([GOOD, *[github("wrong", BODY)] * 3], "fresh-signature", "2 did not verify (bad-sig"),
        ([GOOD, GOOD, github("wrong", BODY), GOOD], "fresh-signature", "3 did not verify"),
        ([GOOD, *[github("", BODY)] * 3], "fresh-signature", "2 had no signature"),
        ([GOOD, *[(BODY, {})] * 3], "fresh-signature", "2 had no signature"),
        ([(BODY, {"X-Sig": "1"}), *[(BODY, {})] * 3], "fresh-signature", "2 had no signature"),
        ([GOOD, *[(b"", GOOD[1])] * 3], "same-payload", "2 had an empty body"),
        ([(BODY, {}), *[(b"", {})] * 3], "same-payload", "2 had an empty body"),
    ],
)
def test_a_damaged_retry_is_counted_and_its_flaw_named(attempts, case, evidence):
    with Hookwell() as receiver:
        receiver.control.enter_secret(Secret("right"), "github")

        def send():
            for body, headers in attempts:
                with suppress(OSError):
                    if post(receiver.url + "/hook", body, headers).status == 200:
                        return

        audit = receiver.audit(send, cases=["retry", "same-id", "gives-up", "reset"], **QUICK)
    assert [one.case for one in audit if one.verdict == "fail"] == [case], audit
    assert evidence in audit[case].evidence
    assert (audit["retry"].verdict, audit.policy.attempts) == ("pass", 4)
