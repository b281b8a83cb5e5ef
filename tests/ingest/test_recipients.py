"""One id may come with several payloads, to several paths, and under several secrets."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from hookwell.testing import Hookwell
from tests.deliveries import STANDARD_SECRET, github, mac, standard, stripe
from tests.support import (
    HOOKWELL,
    OTHER_SECRET,
    SECRET,
    json_lines,
    notification,
    post,
    run,
    stored,
    token,
    until,
)


def test_a_changed_payload_is_marked_named_and_found(serve, monkeypatch, data):
    monkeypatch.setenv("HOOKWELL_SECRET_STRIPE", SECRET)
    server = serve()
    for type in "ab":
        stripe(server.url, {"id": "evt_0", "type": type})

    (event,) = stored(data, "event:b is:changed")
    assert (event.name, event.versions, event.attempts) == ("a", 2, 2)
    second = until(lambda: server.records("attempt")[1:])[0]["attempt"]
    assert (second["name"], second["changed"], second["payload"]["type"]) == ("b", True, "b")
    assert "changed" in run("list").stdout
    assert re.search(
        r"2 different payloads.*changed to payload 2.*  b", run("show", "evt_0").stdout, re.S
    )


def test_every_version_is_found_and_all_commands_agree_on_one(receiver, app):
    receiver.respond("500,200")
    for number in (1, 2, 3):
        post(receiver.url, token(notification("n", **{"try": number})))
    assert [len(receiver.events(f"data.try:{n}")) for n in (1, 2, 3, 4)] == [1, 1, 1, 0]

    def used_by_each(*choice):
        words = "--dir", receiver.directory, *choice
        run("replay", "id:n", "--to", app.url, *words)
        return {
            json.loads(run("show", "n", "--json", *words).stdout)["payload"]["notification"][
                "data"
            ]["try"],
            json.loads(run("export", "--format", "sample", *words).stdout)["data"]["try"],
            app.notifications()[-1]["data"]["try"],
        }

    assert (used_by_each(), used_by_each("--attempt", 3)) == ({2}, {3})
    assert "has 3 attempts" in run("show", "n", "--attempt", 4, "--dir", receiver.directory).stderr


def test_times_subscriptions_and_counters_are_no_change(receiver):
    post(receiver.url, token("n"))
    post(receiver.url, token("n", iat=1, sub="another"))
    stripe(receiver.url, {"id": "evt", "type": "a", "pending_webhooks": 2})
    stripe(receiver.url, {"pending_webhooks": 1, "type": "a", "id": "evt"})
    assert [(event.attempts, event.changed) for event in receiver.events()] == [(2, False)] * 2


def test_each_path_walks_the_plan_and_has_its_own_duplicates(receiver):
    receiver.set_secret(STANDARD_SECRET, sender="standard")
    receiver.respond("500,200")
    statuses = [standard(receiver.url + path, "same").status for path in ("/a", "/b") * 3]

    assert statuses == [500, 500, 200, 200, 200, 200]
    attempts = receiver.attempts(receiver.wait("path:/a path:/b"))
    assert [attempt.duplicate for attempt in attempts] == [False] * 4 + [True] * 2


def test_two_secrets_of_one_sender_both_verify_and_each_signs_its_own_replays(receiver, app):
    assert stripe(receiver.url, {"id": "connect"}, OTHER_SECRET).status == 401
    assert "--name second" in receiver.attempts(receiver.events()[0])[0].explanation
    assert receiver.set_secret(OTHER_SECRET, sender="stripe", name="connect") == 1
    assert stripe(receiver.url, {"id": "account"}).status == 200

    assert [event.id for event in receiver.events("secret:connect")] == ["connect"]
    receiver.replay(to=app.url)
    for request, secret in zip(app.received, (OTHER_SECRET, SECRET), strict=True):
        time, signature = re.findall(r"=(\w+)", request.headers["Stripe-Signature"])
        assert signature == mac(secret, f"{time}.".encode() + request.body).hex()


def test_secrets_are_listed_without_values_rotated_and_removed(start):
    def enter(secret, name):
        return run("secret", "set", "--sender", "github", "--name", name, input=secret)

    enter(SECRET, "a")
    enter(OTHER_SECRET, "B")
    server = start("serve")
    listed = run("secret", "list", "--json").stdout
    assert {one["name"] for one in json_lines(listed) if one["sender"] == "github"} == {"a", "b"}
    assert SECRET not in listed + run("secret", "list").stdout

    assert "--name" in enter("a third", "a").stderr
    assert github(server.url, "1").body == b"old-secret\n"
    assert github(server.url, "2", secret=OTHER_SECRET).status == 200
    assert run("secret", "remove", "--sender", "github", "--name", "b").returncode == 0
    assert github(server.url, "3", secret=OTHER_SECRET).status == 401
    assert run("secret", "remove", "--sender", "github", "--name", "b").returncode == 1


def test_a_sender_that_shares_githubs_header_takes_nothing_from_github():
    mine = {"header": "X-Hub-Signature-256", "prefix": "sha256=", "id": "body:id"}
    with Hookwell(SECRET, senders={"mine": mine}) as receiver:
        receiver.set_secret(OTHER_SECRET, sender="mine")
        body = b'{"id": "own"}'
        github(receiver.url, "theirs")
        post(receiver.url, body, {"X-Hub-Signature-256": "sha256=" + mac(OTHER_SECRET, body).hex()})
        found = [(event.sender, event.id, event.state) for event in receiver.events()]
    assert found == [("github", "theirs", "accepted"), ("mine", "own", "accepted")]


@pytest.mark.hookwell(senders={"connect": {"like": "stripe", "path": "/connect"}})
def test_a_path_wins_over_headers(receiver):
    for path in ("/connect", "/other"):
        stripe(receiver.url + path, {"id": "evt", "type": "a"})
    assert [event.sender for event in receiver.events("state:accepted")] == ["connect", "stripe"]


def test_only_the_checks_that_ran_are_shown_as_passed(receiver):
    receiver.set_secret(OTHER_SECRET, subscription="other")
    post(receiver.url, token(secret=OTHER_SECRET, iss="someone", exp=None))
    checks = receiver.attempts(receiver.events()[0])[0].checks
    assert (checks["signature"], checks["claims"], checks["issuer"]) == (
        "failed",
        "skipped",
        "skipped",
    )


def test_a_wrong_secret_changes_the_explanation(start):
    github(start("serve").url, "n")
    assert "No secret has been entered" in run("show", "n").stdout
    run("secret", "set", "--sender", "github", input=OTHER_SECRET)
    assert "does not match the secret that was entered" in run("show", "n").stdout


@pytest.mark.parametrize(
    "deliver",
    [
        lambda url: post(url, token("an old 'one'", exp=1)),
        lambda url: stripe(url, {"id": "an old 'one'", "type": "a"}, age=3600),
    ],
)
def test_the_advice_on_an_old_delivery_works(serve, data, monkeypatch, deliver):
    monkeypatch.setenv("HOOKWELL_SECRET_STRIPE", SECRET)
    deliver(serve().url)
    shown = json.loads(run("show", "an old", "--json").stdout)
    (command,) = re.findall("`(hookwell.*)`", shown["history"][0]["explanation"])
    subprocess.run(command.replace("hookwell", HOOKWELL), shell=True, check=True)
    assert [event.id for event in stored(data, "state:accepted")] == ["an old 'one'"]


def test_each_sender_has_its_own_data(receiver, app):
    stripe(receiver.url, {"id": "e", "data": {"x": 1}, "notification": {"data": {"x": 2}}})
    assert (len(receiver.events("data.x:1")), receiver.events("data.x:2")) == (1, [])
    run("replay", "id:e", "--set", "data.x=3", "--to", app.url, "--dir", receiver.directory)
    sent = json.loads(app.received[0].body)
    assert sent == {"id": "e", "data": {"x": 3}, "notification": {"data": {"x": 2}}}


def test_a_rule_meets_the_first_duplicate(receiver):
    receiver.respond(409, when="is:duplicated")
    assert [post(receiver.url, token("n")).status for _ in range(3)] == [200, 409, 409]


def test_an_import_and_a_later_secret_leave_the_states_as_they_were(receiver, data):
    receiver.respond(500, when="id:failing")
    for id in ("failing", "accepted"):
        post(receiver.url, token(id))
    run("import", "-", input=run("export", "--dir", receiver.directory).stdout)
    run("secret", "set", input=SECRET)
    assert [(event.state, event.verified) for event in stored(data)] == [
        ("failing", True),
        ("accepted", True),
    ]


def test_a_variable_in_dotenv_is_expanded(start, monkeypatch):
    monkeypatch.setenv("EPOCH_SECRET", SECRET)
    Path(".env").write_text("HOOKWELL_SECRET=${EPOCH_SECRET}\n")
    assert post(start("serve").url, token()).status == 200


def test_settings_stay_while_their_file_is_gone(serve, data):
    settings = Path("hookwell.toml")
    settings.write_text('subscriptions = ["mine"]')
    server = serve()
    post(server.url, token("stranger"))
    settings.unlink()
    server.await_text("The old settings stay in force")
    assert post(server.url, token()).status == 401
    assert stored(data, "-state:rejected") == []


def test_show_says_why_a_signature_does_not_match(start):
    run("secret", "set", "--sender", "stripe", input=SECRET)
    github(start("serve").url, "n")
    assert "It matches your Stripe secret" in run("show", "n").stdout
