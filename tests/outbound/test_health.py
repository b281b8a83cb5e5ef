"""Events wait for an app that is down, not ready or paused. A handler's own answer is final."""

import json
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from hookwell.errors import HookwellError
from hookwell.outbound import queue
from hookwell.senders import verifier
from tests.support import json_lines, post, run, stored, token, until, verify


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    monkeypatch.setattr(queue, "RETRY_PAUSE", 0.02)
    monkeypatch.setattr(queue, "LONGEST_PAUSE", 0.02)
    monkeypatch.setattr(queue, "LOOK_INTERVAL", 0.02)


def deliver(receiver, ids):
    assert {post(receiver.url, token(id)).status for id in ids} == {200}


def news(receiver):
    return [message.split(" ", 1)[1] for _, message in receiver.control.status().notices[1:]]


def health(receiver):
    return receiver.control.status().queues[0].health


@pytest.mark.parametrize("status", [502, 503])
def test_an_app_that_is_not_ready_gets_everything_later_in_order(receiver, app, status):
    app.answer = lambda request: (status, {}, b"starting")
    receiver.forward(app.url)
    deliver(receiver, "abc")
    app.wait_for(5)
    (waiting,) = until(lambda: receiver.forwards(receiver.events("id:a")[0]))
    assert (waiting.result, waiting.error) == ("waiting", f"it answers {status}")

    app.answer = lambda request: (200, {}, b"")
    receiver.wait("app:ok", count=3)
    assert (set(app.ids()[:-2]), app.ids()[-2:]) == ({"a"}, ["b", "c"])
    assert [text.split(" (")[0] for text in news(receiver)] == ["is not ready", "is back."]


@pytest.mark.parametrize("status", [400, 401, 404, 500, 504])
def test_a_handlers_error_is_recorded_and_not_retried(receiver, app, status):
    app.answer = lambda request: (status, {"X-Trace": "t1"}, b"boom" * 50_000)
    receiver.forward(app.url + "/hook")
    deliver(receiver, "ab")
    first, _ = receiver.wait("app:error", count=2)

    assert (app.ids(), health(receiver)) == (["a", "b"], "up")
    (forward,) = receiver.forwards(first)
    assert (forward.status, dict(forward.headers)["X-Trace"], len(forward.body)) == (
        status,
        "t1",
        200_000,
    )
    assert (forward.request.target, forward.request.body) == (b"/hook", app.received[0].body)


def test_an_event_that_kills_the_app_is_set_aside(receiver, app):
    app.answer = lambda request: None if app.ids()[-1] == "poison" else (200, {}, b"")
    receiver.forward(app.url)
    deliver(receiver, ["poison", "next"])
    receiver.wait("id:next app:ok")
    assert app.ids() == ["poison"] * 3 + ["next"]
    assert "seems to kill the app" in receiver.forwards(receiver.wait("app:error"))[0].error


def test_stopping_a_debugger_is_not_held_against_the_event(receiver, app, monkeypatch):
    monkeypatch.setattr(queue, "PAUSED_AFTER", 0)
    app.answer = lambda request: (200, {}, b"") if len(app.received) > 4 else None
    receiver.forward(app.url)
    deliver(receiver, "a")
    assert receiver.forwards(receiver.wait("app:ok"))[0].tries == 5


@pytest.fixture
def paused(receiver, app, monkeypatch):
    monkeypatch.setattr(queue, "PAUSED_AFTER", 0.05)
    app.gate.clear()
    receiver.forward(app.url)
    deliver(receiver, "ab")
    until(lambda: health(receiver) == "paused" and receiver.queues()[0].waiting == 2)
    return receiver


def test_a_breakpoint_is_said_once_and_causes_no_second_send(paused, app):
    (status,) = paused.queues()
    assert (status.current.id, status.waiting) == ("a", 2)
    app.gate.set()
    paused.wait("app:ok", count=2)
    assert (app.ids(), [text[:9] for text in news(paused)]) == (
        ["a", "b"],
        ["is paused", "is back."],
    )


@pytest.mark.parametrize(
    "free", [lambda r: r.skip(), lambda r: r.clear("id:a")], ids=["skip", "delete"]
)
def test_skipping_or_deleting_the_blocker_frees_the_queue(paused, app, free):
    free(paused)
    app.wait_for(2)
    app.gate.set()
    paused.wait("id:b app:ok")
    assert [event.app for event in paused.events("id:a")] in ([], ["error"])
    with pytest.raises(HookwellError, match="nothing to skip"):
        paused.skip()


def test_a_signature_that_runs_out_on_the_way_is_renewed_once(receiver, app, monkeypatch):
    def refuse_after_a_long_wait(request):
        monkeypatch.setattr(verifier, "EXPIRY_MARGIN", 200)  # As if that much time had passed.
        return 401 if len(app.received) == 1 else 200, {}, b""

    app.answer = refuse_after_a_long_wait
    receiver.forward(app.url)
    post(receiver.url, token(exp=time.time() + 100))
    assert receiver.forwards(receiver.wait("app:ok"))[0].signed_afresh
    assert verify(app.received[1].body)["exp"] > time.time() + 200


def test_the_command_shows_steers_and_skips(serve, stopped_app, app, data):
    server = serve()
    assert "hookwell forward URL" in run("forward").stderr
    assert "✗ down" in run("forward", stopped_app.url).stdout
    deliver(server, "abc")
    until(lambda: len(stored(data, "app:waiting")) == 3)
    (shown,) = json_lines(run("forward", "--json").stdout)
    assert (shown["health"], shown["waiting"], shown["current"]["id"]) == ("down", 3, "a")

    assert json.loads(run("forward", "--skip", "--json").stdout)["id"] == "a"
    assert "2 waiting" in run("forward", "--clear").stdout
    run("forward", app.url)
    until(lambda: not stored(data, "app:waiting"))
    assert run("replay", "app:error").returncode == 0
    assert (app.ids(), stored(data, "-app:ok")) == (["b", "c", "a"], [])
    assert server.log.read_text().count("is down") == 1


def test_a_url_that_was_set_live_outlasts_other_edits(serve, app):
    server = serve()
    run("forward", app.url)
    Path("hookwell.toml").write_text("respond = 202")
    server.await_text("Applied")
    post(server.url, token("a"))
    app.wait_for(1)


def test_events_wait_visibly_for_a_route_that_is_gone(serve, stopped_app, app, data):
    route = '[[routes]]\nto = "{}"\n'.format
    settings, both = Path("hookwell.toml"), route(stopped_app.url) + route(app.url)
    settings.write_text(both)
    server = serve()
    deliver(server, "ab")
    app.wait_for(2)
    settings.write_text(route(app.url))
    server.await_text("has 2 events waiting")
    server.stop()
    assert "2 waiting" in run("forward").stdout

    settings.write_text("")
    server = serve()
    server.await_text("has 2 events waiting")
    settings.write_text(both)
    stopped_app.start().wait_for(2)
    assert (stopped_app.ids(), app.ids()) == (["a", "b"], ["a", "b"])


def test_dropping_a_queue_leaves_errors(serve, stopped_app, data):
    server = serve("--forward", stopped_app.url)
    deliver(server, "ab")
    until(lambda: len(stored(data, "app:waiting")) == 2)
    server.stop()
    assert "2 events" in run("forward", "--drop").stdout
    assert [event.app for event in stored(data)] == ["error", "error"]


def test_a_handler_that_crashes_on_every_request_holds_the_queue_after_one_event(receiver, app):
    app.answer = lambda request: None
    receiver.forward(app.url)
    deliver(receiver, "abc")
    until(lambda: "use https://" in (receiver.control.status().queues[0].problem or ""))
    app.answer = lambda request: (200, {}, b"")
    assert [event.id for event in receiver.wait("app:ok", count=2)] == ["b", "c"]


def test_two_events_in_a_row_that_kill_the_app_both_step_aside(receiver, app):
    def answer(request):
        return (
            None
            if request.body and verify(request.body)["notification"]["id"] < "c"
            else (200, {}, b"")
        )

    app.answer = answer
    receiver.forward(app.url)
    deliver(receiver, "abc")
    receiver.wait("id:c app:ok")
    assert len(receiver.events("app:error")) == 2


@pytest.fixture
def proxy(receiver):
    """Like a proxy, it treats all methods alike. `answer` gets an event's id, or None for any other
    request, and returns a status, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            id = verify(body)["notification"]["id"] if body else None
            server.events += [id] if id else []
            if status := server.answer(id):
                self.send_response_only(status)
                self.end_headers()

        do_PING = do_OPTIONS = do_POST  # noqa: N815

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.events = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        receiver.forward(f"http://127.0.0.1:{server.server_address[1]}")
        yield server
        server.shutdown()


@pytest.mark.parametrize(("status", "problem"), [(None, "use https://"), (502, "answers 502")])
def test_an_app_that_fails_every_request_loses_no_event(receiver, proxy, status, problem):
    requests = []
    proxy.answer = lambda id: requests.append(id) or status
    deliver(receiver, "abc")
    until(lambda: len(requests) > 12)
    assert problem in receiver.control.status().queues[0].problem

    proxy.answer = lambda id: 200
    receiver.wait("app:ok", count=3)
    assert (set(proxy.events[:-2]), proxy.events[-2:]) == ({"a"}, ["b", "c"])


def test_an_event_that_times_out_is_not_sent_twice_and_the_rest_wait(receiver, proxy):
    proxy.answer = lambda id: 504
    deliver(receiver, "abc")
    until(lambda: health(receiver) == "not-ready")

    proxy.answer = lambda id: 200
    receiver.wait("app:ok", count=2)
    assert (proxy.events, receiver.wait("app:error").id) == (["a", "b", "c"], "a")


def test_an_event_that_kills_the_app_behind_a_proxy_is_set_aside(receiver, proxy):
    restart = 0

    def answer(id):
        nonlocal restart
        if id is None and restart:  # Pings stand in for the clock.
            restart -= 1
        elif id == "poison" and not restart:
            restart = 3
        return 502 if restart else 200

    proxy.answer = answer
    deliver(receiver, ["poison", "next"])
    receiver.wait("id:next app:ok")
    assert "seems to kill the app" in receiver.forwards(receiver.wait("app:error"))[0].error
