import gzip
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from hookwell.testing import Hookwell
from tests.support import (
    OTHER_SECRET,
    SECRET,
    notification,
    post,
    run,
    stored,
    token,
    until,
    verify,
)


@pytest.fixture
def forwarding(app):
    with Hookwell(SECRET, forward=app.url) as receiver:
        yield receiver


def test_the_same_bytes_and_headers_arrive_with_the_apps_own_host(forwarding, app):
    body = gzip.compress(token() + b"\n")
    headers = {"Content-Encoding": "gzip", "X-A": "1", "x-a": "2", "Cookie": "c=1"}
    post(forwarding.url + "/in%2Fbox?a=%7e&b", body, headers)

    (request,) = app.wait_for(1)
    assert (request.target, request.body) == ("/in%2Fbox?a=%7e&b", body)
    assert request.headers.get_all("X-A") == ["1", "2"]
    assert request.headers["Host"] == app.url.removeprefix("http://")
    added = set(request.headers) - set(headers)
    assert added == {"Host", "Content-Length", "Connection"}


def test_a_url_with_a_path_is_used_as_given_plus_the_query(app):
    with Hookwell(SECRET, forward=app.url + "/hook?k=1") as receiver:
        post(receiver.url + "/elsewhere?q=2", token())
        assert app.wait_for(1)[0].target == "/hook?k=1&q=2"


def test_each_genuine_event_goes_once_and_only_when_accepted(forwarding, app):
    forwarding.respond("500,200", when="id:retried,failing")
    for id in ("failing", "retried", "twice", "twice", "retried"):
        post(forwarding.url, token(id))
    post(forwarding.url, token("forged", OTHER_SECRET))
    post(forwarding.url, token("last"))

    forwarding.wait("id:last app:ok")
    assert app.ids() == ["twice", "retried", "last"]


def test_an_unverified_event_is_not_forwarded_even_when_accepted(app):
    with Hookwell(SECRET, forward=app.url, accept_unverified=True) as receiver:
        post(receiver.url, json.dumps(notification()))
        post(receiver.url, token("genuine"))
        receiver.wait("app:ok")
    assert app.ids() == ["genuine"]


def test_a_recovered_event_is_forwarded(forwarding, app):
    post(forwarding.url, token("n1", OTHER_SECRET))
    forwarding.set_secret(OTHER_SECRET)
    forwarding.wait("app:ok")
    assert app.ids(OTHER_SECRET) == ["n1"]


def test_an_app_error_is_stored_and_a_good_replay_clears_it(forwarding, app):
    app.answer = lambda request: (500, {}, b"KeyError: 'event'")
    post(forwarding.url, token())
    event = forwarding.wait("app:error app:5xx")
    (forward,) = forwarding.forwards(event)
    assert (event.app, forward.status, forward.body) == ("error", 500, "KeyError: 'event'")

    app.answer = lambda request: (200, {}, b"")
    forwarding.replay("app:error")
    assert forwarding.events("app:error") == []


def test_a_redirect_is_not_followed_and_no_cookie_is_kept(forwarding, app):
    app.answer = lambda request: (302, {"Location": "/login", "Set-Cookie": "s=1"}, b"")
    post(forwarding.url, token())
    post(forwarding.url, token())
    forwarding.wait("app:302", count=2)
    assert [request.headers["Cookie"] for request in app.received] == [None, None]


def test_an_app_on_a_breakpoint_delays_no_sender_and_gets_nothing_twice(forwarding, app):
    app.gate.clear()
    assert [post(forwarding.url, token(id)).status for id in "ab"] == [200, 200]
    app.wait_for(1)
    forwarding.wait("app:waiting", count=2)
    app.gate.set()
    forwarding.wait("app:ok", count=2)
    assert app.ids() == ["a", "b"]


def test_events_wait_in_order_across_a_restart_and_are_signed_afresh(serve, stopped_app, data):
    server = serve("--forward", stopped_app.url)
    fresh, stale = token("a"), token("b", exp=time.time() - 1)
    for body in (fresh, stale, token("c")):
        assert post(server.url, body).status == 200
    server.await_text("is down")
    server.kill()

    server = serve("--forward", stopped_app.url)
    stopped_app.start()
    until(lambda: len(server.records("forward")) == 3)
    assert stopped_app.ids() == ["a", "b", "c"]
    assert stopped_app.received[0].body == fresh
    assert verify(stopped_app.received[1].body)["exp"] > time.time()


def test_waiting_events_follow_a_corrected_url(serve, stopped_app, app, data):
    server = serve("--forward", stopped_app.url)
    post(server.url, token("a"))
    until(lambda: stored(data, "app:waiting"))
    server.stop()
    serve("--forward", app.url)
    until(lambda: stored(data, "app:ok"))
    assert (app.ids(), stored(data, "app:waiting")) == (["a"], [])


def test_what_came_before_there_was_a_route_is_not_forwarded(serve, app, data):
    server = serve()
    post(server.url, token("old"))
    server.stop()
    post(serve("--forward", app.url).url, token("new"))
    until(lambda: stored(data, "id:new app:ok"))
    assert app.ids() == ["new"]


def test_routes_choose_by_filter_and_a_dead_one_holds_up_no_other(serve, app, stopped_app):
    Path("hookwell.toml").write_text(
        f'[[routes]]\nto = "{stopped_app.url}"\n[[routes]]\nwhen = "event:dds.*"\nto = "{app.url}"'
    )
    server = serve()
    post(server.url, token(notification("other")))
    post(server.url, token(notification("dds", "dds.ready")))
    app.wait_for(1)
    assert app.ids() == ["dds"]


def test_forwarding_to_itself_is_refused(stopped_app):
    port = stopped_app.url.rpartition(":")[2]
    stopped_app.stop()
    result = run("serve", "--port", port, "--forward", f"localhost:{port}")
    assert (result.returncode, "is Hookwell itself" in result.stderr) == (2, True)


def test_a_route_that_is_added_while_the_database_is_locked_misses_nothing(serve, app, data):
    server = serve()
    with closing(sqlite3.connect(data / "hookwell.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        Path("hookwell.toml").write_text(f'forward = "{app.url}"')
        server.await_text("Applied")
        server.await_text("Another program has locked")
    post(server.url, token("a"))
    app.wait_for(1)
    assert app.ids() == ["a"]
