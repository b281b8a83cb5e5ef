"""Which app gets which attempt, and where a replay goes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hookwell.testing import Hookwell
from tests.deliveries import github, mac
from tests.support import (
    OTHER_SECRET,
    SECRET,
    App,
    begin,
    notification,
    post,
    run,
    status_from,
    token,
    verify,
)


@pytest.fixture
def other_app():
    app = App().start()
    yield app
    app.stop()


def test_each_subscriptions_app_gets_all_of_its_own(app, other_app):
    routes = [
        {"to": app.url, "when": "subscription:A"},
        {"to": other_app.url, "when": "subscription:B"},
    ]
    with Hookwell(SECRET, routes=routes) as receiver:
        receiver.set_secret(OTHER_SECRET, subscription="B")
        for id, order in (("1", "AB"), ("2", "BA")):
            for sub in order:
                post(receiver.url, token(id, OTHER_SECRET if sub == "B" else SECRET, sub=sub))
        app.wait_for(2), other_app.wait_for(2)
        receiver.wait("app:ok", count=2)
        receiver.replay("id:1")
    assert app.ids() == other_app.ids(OTHER_SECRET) == ["1", "2", "1"]
    assert {verify(request.body)["sub"] for request in app.received} == {"A"}


def test_one_url_gets_a_payload_once_and_each_path_its_own(receiver, app):
    receiver.forward(app.url)
    for path, sub in (("/a", "A"), ("/a", "B"), ("/b", "A")):
        post(receiver.url + path, token("n", sub=sub))
    post(receiver.url, token("last"))
    receiver.wait("id:last app:ok")
    assert [request.target for request in app.received] == ["/a", "/b", "/"]


def test_a_replay_goes_to_the_app_that_failed(app, other_app):
    other_app.answer = lambda request: (500, {}, b"")
    with Hookwell(SECRET, routes=[{"to": app.url}, {"to": other_app.url}]) as receiver:
        post(receiver.url, token())
        receiver.wait("app:error app:200")
        assert receiver.events("app:ok") == []
        assert run("replay", "app:error", "--dir", receiver.directory).returncode == 1

        other_app.answer = app.answer
        receiver.replay("app:error")
        assert receiver.events()[0].app == "ok"
    assert (len(app.received), len(other_app.received)) == (1, 3)


def test_a_redelivery_is_forwarded_only_after_an_error(receiver, app):
    app.answer = lambda request: (500 if len(app.received) == 1 else 200, {}, b"")
    receiver.forward(app.url)
    for outcome in ("error", "ok", "ok"):
        github(receiver.url, "again")
        receiver.wait(f"app:{outcome}")
    github(receiver.url, "last")
    receiver.wait("id:last app:ok")
    assert [r.headers["X-GitHub-Delivery"] for r in app.received] == ["again", "again", "last"]


def test_an_edited_replay_is_marked_kept_and_clears_no_error(receiver, app):
    app.answer = lambda request: (500 if len(app.received) == 1 else 200, {}, b"")
    receiver.forward(app.url)
    post(receiver.url, token(notification(n=1)))
    receiver.wait("app:error")
    assert (
        "(edited)"
        in run("replay", "app:error", "--set", "data.n=2", "--dir", receiver.directory).stdout
    )

    replay = receiver.forwards(receiver.wait("app:error"))[1]
    assert (replay.edited, replay.result, replay.request.body) == (True, "ok", app.received[1].body)


def test_live_events_do_not_overtake_those_being_recovered(receiver, app):
    receiver.forward(app.url)
    early = [f"early-{number}" for number in range(300)]
    for id in early:
        post(receiver.url, token(id, OTHER_SECRET))
    with ThreadPoolExecutor() as pool:
        recovery, live = pool.submit(receiver.set_secret, OTHER_SECRET), []
        while not recovery.done() and len(live) < 300:
            live.append(f"live-{len(live)}")
            post(receiver.url, token(live[-1], OTHER_SECRET))
    app.wait_for(len(early + live))
    assert app.ids(OTHER_SECRET) == early + live


def test_headers_pass_byte_for_byte_but_for_those_of_the_connection(receiver, app):
    receiver.forward(app.url)
    extra = b"Connection: HTTP2-Settings, x-hop\r\nHTTP2-Settings: a\r\nX-Hop: b\r\n"
    assert (
        status_from(begin(receiver.url, token(), extra=extra + b"x-A: caf\xe9\r\nX-a: 2\r\n"))
        == 200
    )
    headers = app.wait_for(1)[0].headers.items()
    assert headers[1:-2] == [("x-A", "caf\xe9"), ("X-a", "2")]


def test_a_replay_renews_every_signature_and_changes_nothing_else(receiver, app):
    github(receiver.url, "n", b'{"a": 1.10,  "b": 1}')
    run("replay", "id:n", "--set", "b=2", "--to", app.url, "--dir", receiver.directory)
    _, headers, body = app.received[0]
    assert body == b'{"a": 1.10,  "b": 2}'
    assert headers["X-Hub-Signature"] == "sha1=" + mac(SECRET, body, "sha1").hex()
    assert headers["X-Hub-Signature-256"] == "sha256=" + mac(SECRET, body).hex()


@pytest.mark.hookwell(
    senders={"timed": {"header": "X-Sig", "timestamp": "body:at", "tolerance": "1000d"}}
)
def test_a_time_in_the_body_stays_a_number(receiver, app):
    body = json.dumps({"at": int(time.time()) - 100})
    post(receiver.url, body, {"X-Sig": mac(SECRET, body).hex()})
    receiver.replay(to=app.url)
    assert json.loads(app.received[0].body)["at"] > json.loads(body)["at"]


def test_a_failure_at_a_route_that_is_gone_is_not_replayed_to_another(app, other_app):
    other_app.answer = lambda request: (500, {}, b"")
    with Hookwell(SECRET, routes=[{"to": app.url}], forward=other_app.url) as receiver:
        post(receiver.url, token())
        receiver.wait("app:error app:200")
        receiver.forward(None)
        assert "no longer has a route" in receiver.replay("app:error")[0].skipped
        receiver.replay()
        assert receiver.events()[0].app == "error"


def test_one_payloads_success_hides_no_other_ones_failure(receiver, app):
    app.answer = lambda request: (500 if len(app.received) == 1 else 200, {}, b"")
    receiver.forward(app.url + "/hook")
    post(receiver.url + "/a", token(notification("n", v=1)))
    receiver.wait("app:error")
    post(receiver.url + "/b", token(notification("n", v=2)))
    receiver.wait("app:200 app:error")
    receiver.replay("app:error")
    assert ([n["data"]["v"] for n in app.notifications()], receiver.wait().app) == ([1, 2, 1], "ok")


def test_a_forward_that_gets_through_clears_a_replay_that_did_not(receiver, stopped_app):
    receiver.forward(stopped_app.url)
    post(receiver.url, token())
    receiver.wait("app:waiting")
    receiver.replay()
    stopped_app.start()
    receiver.wait("app:ok")


def test_waiting_events_follow_their_own_route(serve, stopped_app, app):
    route = '[[routes]]\nwhen = "event:{}"\nto = "{}"\n'.format
    Path("hookwell.toml").write_text(route("a", stopped_app.url) + route("b", stopped_app.url))
    server = serve()
    for name in "ab":
        post(server.url, token(notification(name, name)))
    server.await_text("is down")
    server.stop()
    Path("hookwell.toml").write_text(route("a", app.url) + route("b", stopped_app.url))
    serve().await_text("has moved to")
    stopped_app.start().wait_for(1), app.wait_for(1)
    assert (app.ids(), stopped_app.ids()) == (["a"], ["b"])


def test_a_redelivery_of_what_came_before_the_route_says_how_to_send_it(serve, app):
    server = serve()
    post(server.url, token("n"))
    run("forward", app.url)
    post(server.url, token("n"))
    server.await_text("`hookwell replay id:n --attempt 2` sends it")
