"""Senders that nobody has described, senders that sign nothing, and bodies that are not JSON."""

import json
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import pytest

from hookwell.testing import Hookwell
from tests.deliveries import github, slack
from tests.support import OTHER_SECRET, SECRET, post, run, stored, token, until

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART = '--b\r\nContent-Disposition: form-data; name="event"\r\n\r\nmail.in\r\n--b--\r\n'


@pytest.mark.parametrize(
    ("body", "headers", "name", "filter"),
    [
        ("event=sms.sent&to=%2B1+2", FORM, "sms.sent", 'payload.to:"+1 2"'),
        ("a=1&a=2", FORM, "/in", "payload.a:2"),
        (MULTIPART, {"Content-Type": "multipart/form-data; boundary=b"}, "mail.in", "mail.in"),
        ('<Order n="7"><Total>3</Total></Order>', {}, "Order", "payload.Order.Total:>2"),
        ("disk is full\n", {}, "/in", '"is full"'),
        ('{"type": "user.created"}', {}, "user.created", "method:post path:/in"),
        (b"\0\xff\xfe", {"X-Kind": "blob"}, "/in", "header.x-kind:BLOB"),
        ("", {}, "/in", "sender:unknown"),
    ],
)
def test_any_body_is_decoded_named_and_told_the_ways_forward(receiver, body, headers, name, filter):
    assert post(receiver.url + "/in", body, headers).status == 401
    (event,) = receiver.events(filter)
    assert (event.sender, event.name, event.path, event.reason) == (
        "unknown",
        name,
        "/in",
        "unsigned",
    )
    explanation = receiver.attempts(event)[0].explanation
    assert 'path = "/in" and verify = "none"' in explanation
    assert "--forward-unverified" in explanation


def test_a_signature_of_no_known_sender_is_named(receiver):
    post(receiver.url, "{}", {"X-Nobodys-Signature": "abc"})
    (event,) = receiver.events("reason:unknown-signature")
    assert "X-Nobodys-Signature" in receiver.attempts(event)[0].explanation


@pytest.mark.parametrize("charset", ["iso-8859-1", "utf-16", "windows-1252"])
def test_json_is_read_in_its_declared_charset(receiver, charset):
    body = '{"action": "named", "who": "Zoë"}'.encode(charset)
    github(
        receiver.url, "n", body, headers={"Content-Type": f"application/json; charset={charset}"}
    )
    assert receiver.wait("zoë").name == "push.named"


@pytest.mark.hookwell(accept_unverified=True)
def test_only_a_retry_of_a_failure_is_the_same_event(receiver):
    for _ in range(2):
        post(receiver.url, "door opened")
    receiver.respond("500,200")
    assert [post(receiver.url, "door opened").status for _ in range(3)] == [500, 200, 500]
    assert [event.attempts for event in receiver.events()] == [1, 1, 2, 1]


def test_slacks_forms_are_decoded_named_and_editable(receiver, app):
    click = urlencode({"payload": json.dumps({"type": "block_actions", "trigger_id": "1"})})
    for form in (click, "command=%2Fweather&text=oslo&trigger_id=2"):
        response = slack(receiver.url, form)
        assert (response.status, response.body) == (200, b"")
    assert post(receiver.url, "ssl_check=1&token=x", FORM).status == 200
    assert [event.name for event in receiver.events("-state:probe")] == [
        "block_actions",
        "/weather",
    ]

    run("replay", "id:2", "--set", "text=rome", "--to", app.url, "--dir", receiver.directory)
    assert parse_qs(app.received[0].body.decode())["text"] == ["rome"]


def test_describing_a_sender_that_signs_nothing_recovers_and_forwards(serve, app, data):
    server = serve("--forward", app.url)
    assert post(server.url + "/alerts", "first").status == 401
    Path("hookwell.toml").write_text('[senders.alerts]\npath = "/alerts"\nverify = "none"')
    server.await_text("Recovered 1 event")
    assert post(server.url + "/alerts", "second").status == 200
    assert post(server.url + "/other", "third").status == 401
    assert [request.body for request in app.wait_for(2)] == [b"first", b"second"]
    assert [event.sender for event in stored(data)] == ["alerts", "alerts", "unknown"]


def test_forward_unverified_passes_all_on_as_it_came_and_marked(app):
    bodies = [token(secret=OTHER_SECRET), token(exp=1), b"plain", b"plain"]
    with Hookwell(SECRET, forward=app.url, forward_unverified=True) as receiver:
        assert {post(receiver.url, body).status for body in bodies} == {200}
        assert len(receiver.wait("verified:false app:ok", count=4)) == 4
    assert [request.body for request in app.received] == bodies


def test_a_line_says_when_an_accepted_request_is_not_forwarded(serve, app):
    server = serve("--accept-unverified", "--forward", app.url)
    post(server.url, "plain")
    assert "--forward-unverified" in until(lambda: server.records("attempt"))[0]["not_forwarded"]
