import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookwell.errors import UsageError
from tests.support import (
    OTHER_SECRET,
    begin,
    notification,
    post,
    status_from,
    stored,
    token,
    until,
)


def statuses(receiver, *bodies):
    return [post(receiver.url, body).status for body in bodies]


def stalling(receiver):
    return until(lambda: receiver.events("status:stalling"))[0]


def test_each_notification_and_subscription_walks_the_plan_itself(receiver):
    receiver.respond("500,500,200")
    for body in (token("a"), token("b"), token("a", sub="another")):
        assert statuses(receiver, *[body] * 4) == [500, 500, 200, 200]


def test_an_event_is_failing_until_a_2xx(receiver):
    receiver.respond("503,204")
    for state in ("failing", "accepted"):
        post(receiver.url, token("a"))
        assert receiver.events()[0].state == state


def test_five_copies_at_once_get_one_failure(receiver):
    receiver.respond("500,200")
    body = token()
    with ThreadPoolExecutor(5) as pool:
        answers = pool.map(lambda _: post(receiver.url, body).status, range(5))
    assert sorted(answers) == [200, 200, 200, 200, 500]
    assert len(receiver.events()) == 1


def test_a_plan_starts_when_its_rule_is_set(receiver):
    post(receiver.url, token("a"))
    receiver.respond("500,200")
    assert statuses(receiver, token("a"), token("a")) == [500, 200]
    assert receiver.events()[0].state == "accepted"


def test_reset_is_a_real_reset(receiver):
    receiver.respond("reset")
    with begin(receiver.url, token()) as sender, pytest.raises(ConnectionResetError):
        sender.recv(1)
    assert receiver.events("status:reset state:failing")


@pytest.mark.parametrize(
    ("plan", "start"), [("close", b""), ("garbage", b"\x00\xff"), ("close@10ms", b"")]
)
def test_an_answer_that_is_no_answer(receiver, plan, start):
    receiver.respond(plan)
    with begin(receiver.url, token()) as sender:
        assert sender.recv(2) == start
    assert receiver.events()[0].state == "failing"


def test_a_drip_comes_byte_by_byte_and_ends_whole(receiver):
    receiver.respond("drip@1h")
    with begin(receiver.url, token()) as sender, sender.makefile("rb") as rest:
        assert sender.recv(100) == b"H"
        assert receiver.events()[0].state == "failing"
        receiver.respond(None)
        assert rest.read().endswith(b"\r\n\r\nok\n")
    assert receiver.events()[0].state == "accepted"


def test_a_late_answer_records_its_delay(receiver):
    receiver.respond("201@100ms")
    assert statuses(receiver, token()) == [201]
    (attempt,) = receiver.attempts(receiver.wait())
    assert (attempt.status, attempt.outcome) == (201, "answered")
    assert attempt.duration >= 0.09


@pytest.mark.parametrize("plan", ["hang", "200@1h"])
def test_a_stall_is_visible_delays_nobody_and_records_the_giving_up(receiver, plan):
    receiver.respond(plan, when="id:slow")
    with begin(receiver.url, token("slow")):
        event = stalling(receiver)
        assert statuses(receiver, token()) == [200]
    until(lambda: receiver.events("status:gave-up state:failing"))
    assert receiver.attempts(event)[0].status is None


def test_clearing_the_rules_releases_a_stall(receiver):
    receiver.respond("200@1h")
    sender = begin(receiver.url, token())
    stalling(receiver)
    receiver.respond(None)
    assert status_from(sender) == 200


def test_quitting_releases_a_stall(serve, data):
    server = serve("--respond", "503@1h")
    sender = begin(server.url, token())
    until(lambda: stored(data, "status:stalling"))
    assert server.stop() == 0
    assert status_from(sender) == 503
    assert stored(data, "status:503")


def test_a_stall_that_a_crash_cut_short_is_closed_at_the_next_start(serve, data):
    server = serve("--respond", "hang")
    with begin(server.url, token()):
        until(lambda: stored(data, "status:stalling"))
        server.kill()
    serve()
    assert until(lambda: stored(data, "status:interrupted"))


@pytest.mark.parametrize(("probability", "expected"), [(0, {200}), (1, {500}), (0.5, {200, 500})])
def test_probability_is_repeatable_with_a_seed(receiver, probability, expected):
    runs = []
    for _ in range(2):
        receiver.respond(500, probability=probability, seed=1)
        runs.append(statuses(receiver, *(token() for _ in range(20))))
    assert runs[0] == runs[1]
    assert set(runs[0]) == expected


def test_a_rule_holds_only_within_its_window(receiver):
    receiver.respond(500, after="1h")
    assert statuses(receiver, token()) == [200]
    receiver.respond(500, lasts="1h")
    assert statuses(receiver, token()) == [500]
    receiver.respond(500, lasts="10ms")
    until(lambda: not receiver.control.status().rules)
    assert statuses(receiver, token()) == [200]


def test_the_newest_matching_rule_decides(receiver):
    receiver.respond(500)
    receiver.respond(429, when="data.partial:true")
    assert statuses(receiver, token(notification(partial=True)), token()) == [429, 500]


def test_a_rules_filter_sees_the_events_history(receiver):
    receiver.respond(409, when="attempts:>2 state:accepted status:200")
    assert statuses(receiver, *[token("a")] * 3) == [200, 200, 409]


def test_rules_pass_over_rejected_requests_and_probes_unless_asked(receiver):
    def answers():
        forged = post(receiver.url, token(secret=OTHER_SECRET))
        return forged.status, post(receiver.url, method="GET").status

    receiver.respond(500)
    assert answers() == (401, 200)
    receiver.respond(202, when="state:rejected,probe")
    assert answers() == (202, 202)
    assert {event.state for event in receiver.events()} == {"rejected", "probe"}


def test_a_body_and_headers_are_filled_in_from_the_request(receiver):
    body = '{"echo": "{{data.text}}", "n": {{data.n}}, "q": "{{query.q}}", "none": "{{data.x}}"}'
    receiver.respond(429, headers={"Retry-After": 30, "X-Text": "{{data.text}}"}, body=body)
    text = 'a "quote"\r\nSet-Cookie: x=1'
    response = post(receiver.url + "/?q=1", token(notification(text=text, n=1.5)))

    assert json.loads(response.body) == {"echo": text, "n": 1.5, "q": "1", "none": ""}
    assert response.headers["Retry-After"] == "30"
    assert response.headers["Content-Type"] == "application/json"
    assert "Set-Cookie" not in response.headers


def test_an_unknown_handshake_can_be_answered(receiver):
    receiver.respond(200, when="state:probe", body="{{query.hub.challenge}}")
    assert post(receiver.url + "/?hub.challenge=42", method="GET").body == b"42"


@pytest.mark.parametrize(
    "rule",
    [{"body": "{{dta.x}}"}, {"headers": {"Bad Name": "x"}}, {"when": "x:"}, {"lasts": "soon"}],
)
def test_a_bad_rule_is_refused(receiver, rule):
    with pytest.raises(UsageError):
        receiver.respond(500, **rule)
    assert statuses(receiver, token()) == [200]
