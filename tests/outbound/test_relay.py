import pytest

from hookwell.testing import Hookwell
from tests.support import (
    OTHER_SECRET,
    SECRET,
    begin,
    post,
    token,
    until,
)


@pytest.fixture
def relaying(app):
    with Hookwell(SECRET, forward=app.url, relay=True) as receiver:
        yield receiver


def test_a_relay_returns_the_apps_own_answer_to_every_genuine_attempt(relaying, app):
    app.answer = lambda request: (418, {"X-App": "yes"}, b"short and stout")
    response = post(relaying.url, token("a"))
    assert (response.status, response.headers["X-App"]) == (418, "yes")
    assert response.body == b"short and stout"
    assert relaying.events("state:failing app:418")

    app.answer = lambda request: (200, {}, b"")
    for secret in (SECRET, SECRET, OTHER_SECRET):
        post(relaying.url, token("a", secret))
    assert app.ids() == ["a", "a", "a"]
    assert relaying.wait().app == "ok"


def test_fault_rules_stand_in_front_of_a_relay(relaying, app):
    relaying.respond("503,200")
    assert [post(relaying.url, token("a")).body for _ in range(2)] == [
        b"service unavailable\n",
        b"thanks",
    ]
    assert len(app.received) == 1


def test_a_relay_to_a_dead_app_is_a_502(stopped_app):
    with Hookwell(SECRET, forward=stopped_app.url, relay=True) as receiver:
        assert post(receiver.url, token()).status == 502
        assert receiver.events("state:failing app:error")


def test_a_sender_that_gives_up_on_a_relay_is_recorded(relaying, app):
    app.gate.clear()
    with begin(relaying.url, token()):
        app.wait_for(1)
    assert until(lambda: relaying.events("status:gave-up"))


def test_a_drip_under_a_relay_still_reaches_the_app(relaying, app):
    relaying.respond("drip@1ms")
    assert post(relaying.url, token("a")).status == 200
    relaying.wait("app:ok")
    assert app.ids() == ["a"]


def test_an_event_whose_relay_failed_is_forwarded_once_accepted(serve, app, data):
    app.answer = lambda request: (500, {}, b"")
    server = serve("--forward", app.url, "--relay")
    post(server.url, token("a"))
    server.stop()
    post(serve("--forward", app.url).url, token("a"))
    assert len(app.wait_for(2)) == 2


@pytest.fixture
def tunnel(app):
    """Makes the app a proxy that leads back to a receiver."""

    def lead_to(receiver):
        def pass_on(request):
            status, headers, body = post(receiver.url, request.body, request.headers)
            return status, {name: headers[name] for name in headers if "Length" not in name}, body

        app.answer = pass_on

    return lead_to


def test_a_relay_into_our_own_tunnel_is_stopped(relaying, app, tunnel):
    tunnel(relaying)
    assert (post(relaying.url, token()).status, len(app.received)) == (508, 1)
    assert "came back here" in relaying.control.status().notices[-1][1]


@pytest.mark.hookwell(forward_unverified=True)
@pytest.mark.parametrize("body", [token(exp=2**32), b"no id"], ids=["genuine", "anonymous"])
def test_a_forward_into_our_own_tunnel_waits_for_a_better_url(receiver, app, tunnel, body):
    tunnel(receiver)
    receiver.forward(app.url)
    post(receiver.url, body)
    until(lambda: "back to Hookwell itself" in (receiver.control.status().queues[0].problem or ""))

    app.answer = lambda request: (200, {}, b"")
    receiver.forward(app.url)
    receiver.wait("app:ok")
    assert (len(app.received), receiver.events("app:waiting")) == (2, [])


def test_the_apps_answer_is_kept_though_the_sender_gave_up(relaying, app):
    app.answer = lambda request: (500, {}, b"late")
    app.gate.clear()
    with begin(relaying.url, token()):
        app.wait_for(1)
    until(lambda: relaying.events("status:timeout"))
    app.gate.set()
    assert until(lambda: relaying.events("app:500"))


def test_the_app_answers_a_handshake_but_shows_no_other_page(relaying, app):
    app.answer = lambda request: (
        200,
        {},
        b"1158201444" if "/hook" in request.target else b"x" * 5000,
    )
    assert post(relaying.url + "/hook?hub.challenge=1158201444", method="GET").body == b"1158201444"
    assert post(relaying.url + "/admin", method="GET").body == b"ok\n"
    assert post(relaying.url + "/admin?challenge", method="GET").status == 502
    assert len(app.received) == 2
