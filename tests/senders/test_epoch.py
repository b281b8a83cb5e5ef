import json
import time

import jwt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookwell.senders.schemes import jws
from tests.support import OTHER_SECRET, SECRET, claims, notification, post, sign, token


def in_seconds(offset):
    return int(time.time()) + offset


def with_altered_payload():
    header, _, signature = token().split(b".")
    return b".".join([header, token().split(b".")[1], signature])


@pytest.mark.parametrize(
    ("make", "status", "reason", "advice"),
    [
        (lambda: token(secret=OTHER_SECRET), 401, "bad-signature", "hookwell secret set"),
        (with_altered_payload, 401, "bad-signature", "HOOKWELL_SECRET"),
        (lambda: token(exp=in_seconds(-42)), 401, "expired", "s before it arrived"),
        (lambda: token(iat=in_seconds(3600)), 401, "not-yet-valid", "60 min after"),
        (lambda: token(nbf=in_seconds(3600)), 401, "not-yet-valid", "clock"),
        (lambda: token(iss="someone"), 401, "wrong-issuer", '"someone"'),
        (lambda: token(sub=None), 401, "missing-claim", "`sub`"),
        (lambda: token(iss=None), 401, "missing-claim", "`iss`"),
        (lambda: token(iat=None), 401, "missing-claim", "`iat`"),
        (lambda: token(exp=None), 401, "missing-claim", "`exp`"),
        (lambda: token(exp=float("nan")), 401, "missing-claim", "`exp`"),
        (lambda: token(exp="never"), 401, "missing-claim", "`exp`"),
        (lambda: sign(json.dumps(claims()), "", "none"), 401, "wrong-algorithm", '"none"'),
        (lambda: sign(json.dumps(claims()), SECRET * 2, "HS512"), 401, "wrong-algorithm", "HS512"),
        (lambda: json.dumps(notification()), 401, "unsigned", "--accept-unverified"),
        (lambda: token().partition(b".")[0] + b".cut", 400, "malformed", "not a JWT"),
        (lambda: sign("[1]"), 400, "malformed", "not a JSON object"),
        (lambda: sign('{"a":' + "[" * 101 + "]" * 101 + "}"), 413, "too-large", "100 levels"),
    ],
)
def test_a_failure_is_answered_stored_and_explained(receiver, make, status, reason, advice):
    response = post(receiver.url, make())

    assert (response.status, response.body) == (status, f"{reason}\n".encode())
    (event,) = receiver.events()
    assert (event.state, event.verified, event.reason) == ("rejected", False, reason)
    assert advice in receiver.attempts(event)[0].explanation


@pytest.mark.parametrize(
    "make",
    [
        lambda: token(iat=in_seconds(2)),
        lambda: token(aud="an audience", extra={"new": "field"}),
        lambda: token() + b"\r\n",
        lambda: b"\xef\xbb\xbf" + token(),
    ],
)
def test_harmless_oddities_are_accepted(receiver, make):
    assert post(receiver.url, make()).status == 200


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (notification(event="brand.new"), "brand.new"),
        (notification(event=None), "asset_task/ingestion"),
        (notification() | {"data": None}, "asset_task/ingestion"),
        (notification() | {"data": {"event": {"not": "text"}}}, "asset_task/ingestion"),
        ({"id": 7}, "-/-"),
    ],
)
def test_an_event_is_named_by_data_event_or_else_by_its_resource(receiver, content, name):
    post(receiver.url, token(content))
    assert receiver.wait().name == name


def test_a_token_with_no_notification_is_one_event_however_often_it_is_signed(receiver):
    for age in (0, 10):
        assert post(receiver.url, token(notification=None, iat=in_seconds(-age))).status == 200
    (event,) = receiver.events()
    assert (event.name, event.attempts) == ("(no notification)", 2)


def test_long_ids_that_differ_only_at_the_end_stay_apart(receiver):
    for end in "ab":
        post(receiver.url, token("x" * 5000 + end))
    assert len(receiver.events()) == 2


def test_a_rejected_token_is_still_decoded(receiver):
    post(receiver.url, token("n1", OTHER_SECRET))
    assert receiver.events()[0].payload["notification"]["id"] == "n1"


@pytest.mark.hookwell(subscriptions=["mine"])
def test_a_configured_subscription_must_be_the_subject(receiver):
    assert post(receiver.url, token(sub="mine")).status == 200
    assert post(receiver.url, token(sub="theirs")).body == b"wrong-subject\n"
    assert post(receiver.url, token(sub=None)).body == b"missing-claim\n"


def test_each_subscription_has_its_own_secret(receiver):
    a, b = "a" * 40, "b" * 40
    receiver.set_secret(a, subscription="A")
    receiver.set_secret(b, subscription="B")

    assert post(receiver.url, token("n1", a, sub="A")).status == 200
    assert post(receiver.url, token("n1", b, sub="B")).status == 200
    assert post(receiver.url, token("n2", a, sub="B")).body == b"wrong-subject\n"
    assert post(receiver.url, token("n3", SECRET, sub="B")).body == b"old-secret\n"
    event = receiver.wait("id:n1")
    assert [attempt.subscription for attempt in receiver.attempts(event)] == ["A", "B"]
    assert event.subscriptions == ("A", "B")


@given(st.binary(max_size=12) | st.text("Aa0_-+/=. \n", max_size=12).map(str.encode))
def test_our_segment_decoding_agrees_with_pyjwts(segment):
    def outcome(decoder):
        try:
            return decoder().decode(b"e30.%b." % segment, options={"verify_signature": False})
        except jwt.DecodeError:
            return None

    assert outcome(jws._Jws) == outcome(jwt.PyJWS)
