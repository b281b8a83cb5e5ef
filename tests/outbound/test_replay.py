import json
import sys
import time

import jwt
import pytest

from tests.support import (
    OTHER_SECRET,
    SECRET,
    json_lines,
    notification,
    post,
    run,
    token,
    token_with_data,
    verify,
)


@pytest.fixture
def replay(receiver, app):
    return lambda *words: run("replay", "--dir", receiver.directory, "--to", app.url, *words)


def payload_text(body):
    return jwt.PyJWS().decode(body, SECRET, ["HS256"]).decode()


def test_a_replay_is_signed_afresh_with_every_value_exact(receiver, app, replay):
    data = '{"big":12345678901234567890.10,"nan":NaN,"half":"\\ud800"}'
    post(receiver.url, token_with_data(data))
    post(receiver.url, token("stale", exp=time.time() - 1))

    assert replay("state:accepted").returncode == 0
    assert data in payload_text(app.received[0].body)
    assert verify(app.received[1].body)["exp"] > time.time() + 200


def test_verbatim_sends_the_stored_bytes(receiver, app, replay):
    post(receiver.url, body := token("a") + b"\n")
    replay("id:a", "--verbatim")
    assert app.received[0].body == body


@pytest.mark.parametrize("options", [(), ("--new-id",), ("--set", "data.x=1")])
def test_a_forgery_is_never_signed(receiver, app, replay, options):
    post(receiver.url, token("a", OTHER_SECRET))
    result = replay("id:a", *options)
    assert (result.returncode, app.received) == (1, [])
    assert "never signed" in result.stdout


@pytest.mark.hookwell(accept_unverified=True)
def test_an_accepted_but_unverified_event_goes_as_it_came(receiver, app, replay):
    post(receiver.url, body := token("a", OTHER_SECRET))
    replay("id:a")
    assert app.received[0].body == body


def test_a_refusal_exits_1_and_shows_the_apps_reply(receiver, app, replay):
    app.answer = lambda request: (401, {}, b"signature \x1b[31mmismatch")
    post(receiver.url, token("a"))
    result = replay("id:a")
    assert result.returncode == 1
    assert "401" in result.stdout
    assert "signature \\x1b[31mmismatch" in result.stdout


def test_no_match_exits_1(replay):
    assert replay("id:nothing").returncode == 1


def test_copies_share_one_new_id(receiver, app, replay):
    post(receiver.url, token("a"))
    results = json_lines(replay("id:a", "--new-id", "--copies", 5, "--json").stdout)
    assert app.ids() == [results[0]["id"]] * 5
    assert results[0]["id"] != "a"


def test_a_seeded_shuffle_is_repeatable(receiver, app, replay):
    for id in "abcdef":
        post(receiver.url, token(id))
    for _ in range(2):
        replay("state:accepted", "--shuffle", "--seed", 3)
    assert app.ids()[:6] == app.ids()[6:] != sorted(app.ids()[:6]) == list("abcdef")


@pytest.mark.parametrize("shorter", ["a long, long text", "short"])
def test_an_edit_gets_its_own_length_and_no_edit_changes_nothing(
    receiver, app, replay, monkeypatch, tmp_path, shorter
):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import sys, pathlib; path = pathlib.Path(sys.argv[1]);"
        f"path.write_text(path.read_text().replace('a long, long text', {shorter!r}))"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} {editor}")
    post(receiver.url, token(notification("a", text="a long, long text")))

    assert replay("id:a", "--edit").returncode == 0
    sent = json.loads(payload_text(app.received[0].body))
    assert sent["notification"] == notification("a", text=shorter)


def test_replay_works_with_the_receiver_stopped(serve, app):
    server = serve()
    post(server.url, token("a"))
    server.stop()
    assert run("replay", "id:a", "--to", app.url).returncode == 0
    assert app.ids() == ["a"]


def test_it_says_when_the_secret_that_verified_is_gone(receiver, app, replay):
    receiver.set_secret(OTHER_SECRET, name="spare")
    post(receiver.url, token("n", OTHER_SECRET))
    run("secret", "remove", "--name", "spare", "--dir", receiver.directory)
    assert "as spare is gone" in replay("id:n").stdout
    assert app.ids() == ["n"]
