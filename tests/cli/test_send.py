import hmac
import json
import time
from pathlib import Path
from urllib.parse import urlencode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from standardwebhooks import Webhook

from hookwell.senders import scenarios
from tests.support import OTHER_SECRET, SECRET, json_lines, post, run, token, verify

PAID, REFUNDED = "checkout.paid", "checkout.refunded"


@pytest.fixture
def here(receiver, monkeypatch):
    monkeypatch.setenv("HOOKWELL_DIR", str(receiver.directory))
    return receiver


@pytest.fixture
def send(app, monkeypatch):
    """Straight to the app, with no receiver running."""
    for suffix in ("", "_GITHUB", "_STRIPE"):
        monkeypatch.setenv(f"HOOKWELL_SECRET{suffix}", SECRET)
    return lambda *words, **options: run("send", *words, "--to", app.url, **options)


def names(app):
    return [verify(one.body)["notification"]["data"]["event"] for one in app.received]


@pytest.mark.parametrize("name", scenarios.catalog())
def test_every_scenario_arrives_whole(receiver, name):
    receiver.send(name)
    written = json.loads(scenarios.catalog()[name].read_text())
    senders = [event.sender for event in receiver.events("state:accepted")]
    assert senders == [written.get("sender", "epoch")] * len(
        written.get("events") or written["notifications"]
    )


@pytest.mark.parametrize(
    ("options", "expected", "events"),
    [
        ([], [PAID, REFUNDED, "discovery.expired"], 3),
        (["--order", " Reverse"], ["discovery.expired", REFUNDED, PAID], 3),
        (["--order", "2, 1", "--copies", 2], [REFUNDED, REFUNDED, PAID, PAID], 2),
    ],
)
def test_several_go_in_the_order_asked_for(send, app, options, expected, events):
    assert send("checkout", "discovery.expired", *options).returncode == 0
    assert (names(app), len(set(app.ids()))) == (expected, events)


def test_a_shuffle_is_another_order_and_its_seed_repeats_it(send, app):
    for _ in range(2):
        send("dds", "--order", "shuffle", "--seed", 3)
    given = [
        one["data"]["event"]
        for one in json.loads(scenarios.catalog()["dds"].read_text())["notifications"]
    ]
    first, second = names(app)[: len(given)], names(app)[len(given) :]
    assert (first == second != given, sorted(first)) == (True, sorted(given))


def test_an_early_event_is_retried_after_the_later_ones(send, app):
    app.answer = lambda _: (200 if PAID in names(app) else 409, {}, b"")
    result = send("checkout", "--order", "reverse", "--time-scale", 0.3)
    assert (result.returncode, names(app)[0], names(app)[-1]) == (0, REFUNDED, REFUNDED)


def test_one_failure_among_several_fails_the_command(send, app):
    app.answer = lambda _: (500 if len(app.received) == 1 else 200, {}, b"")
    assert send("checkout", "--attempts", 1).returncode == 1


def test_an_apps_error_page_is_shown_as_text(send, app):
    page = b"<!doctype html>\n<style>p {}</style><title>400</title><p>No such &lt;plan&gt;</p>"
    app.answer = lambda _: (400, {}, page)
    assert ": 400 No such <plan>" in send("checkout.paid", "--attempts", "1").stdout


def test_a_position_that_comes_again_is_a_retry(send, app):
    send("shopify/orders.paid", "stripe/invoice.paid", "--order", "1,1,2,2")
    first, again, snapshot, later = app.received
    assert first.headers.items() == again.headers.items()
    assert json.loads(snapshot.body)["id"] == json.loads(later.body)["id"]
    assert snapshot.body != later.body


def test_a_forgery_is_sent_once_and_should_be_refused(here, app):
    assert run("send", PAID, "--forge", "alg: none").returncode == 0
    assert [(one.reason, one.attempts) for one in here.events()] == [("wrong-algorithm", 1)]
    assert run("send", PAID, "--forge", "alg: none", "--to", app.url).returncode == 1


@pytest.mark.parametrize(
    ("status", "mark"), [(400, "✓"), (401, "✓"), (302, "?"), (404, "?"), (429, "?"), (500, "?")]
)
def test_only_a_refusal_of_a_forgery_counts(send, app, status, mark):
    app.answer = lambda _: (status, {}, b"")
    result = send(PAID, "--forge", "alg: none")
    assert (result.stdout[0], result.returncode) == (mark, int(mark == "?"))


def test_a_refusal_proves_nothing_under_a_made_up_secret(app):
    app.answer = lambda _: (400, {}, b"")
    result = run("send", "stripe/invoice.paid", "--forge", "an altered payload", "--to", app.url)
    assert (result.stdout[0], result.returncode) == ("?", 1)
    assert "HOOKWELL_SECRET_STRIPE" in result.stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["checkout", "--order", "3"], "up to 2 events"),
        (["checkout", "--order", "0"], "Count from 1"),
        (["checkout", "--order", "backwards"], "reverse"),
        (["checkout", "--order", "1f"], "--forge"),
        (["checkout", "--id", "a"], "for one event"),
        (["checkout", "--forge", "alg none"], "alg: none"),
        ([PAID, "refund"], "stripe/refund"),
        ([PAID, "-"], "stdin is empty"),
    ],
)
def test_a_mistake_sends_nothing(send, app, words, advice):
    result = send(*words)
    assert (result.returncode, advice in result.stderr, app.received) == (2, True, [])


@pytest.mark.parametrize(
    ("document", "advice"),
    [
        ({"sender": "stripe", "event": ["customer.created"]}, 'in place of "events"'),
        ({"Sender": "stripe", "events": ["customer.created"]}, 'in place of "sender"'),
        ({"sender": "stripe", "events": "customer.created"}, "not a list"),
        ({"sender": None, "events": [{"type": "a.b"}]}, "not a name"),
        ({"events": [{"payload": {"type": "a.b"}}]}, "no sender"),
        ({"sender": None, "events": [{"payload": {"type": "a.b"}}]}, "no sender"),
        ({"sender": "", "events": [{"payload": {"type": "a.b"}}]}, "no sender"),
    ],
)
def test_a_scenario_with_a_slip_sends_nothing(send, app, document, advice):
    result = send("-", input=json.dumps(document))
    assert (result.returncode, advice in result.stderr, app.received) == (2, True, [])


@pytest.mark.parametrize(
    ("payload", "options", "noted"),
    [
        ({"id": "evt_1", "type": "a.b", "data": {"object": {}}}, [], True),
        ({"id": "evt_1", "type": "a.b", "data": {"object": {}}}, ["--sender", "stripe"], False),
        ({"id": "n1", "data": {"event": "a.b"}}, [], False),
    ],
)
def test_a_payload_with_no_name_gets_a_note_on_its_sender(send, payload, options, noted):
    result = send("-", *options, input=json.dumps(payload))
    assert (result.returncode, "--sender" in result.stderr) == (0, noted)


def test_a_scenario_of_your_own_mixes_samples_and_payloads(send, app):
    steps = [
        {"sample": "push", "set": {"payload.after": "{{commit}}"}},
        {"event": "deployment", "payload": {"sha": "{{ commit }}", "size": 1.50}},
    ]
    Path("mine.json").write_text("\ufeff" + json.dumps({"sender": "GitHub", "events": steps}))
    send("mine.json")
    push, deployment = app.received
    assert deployment.headers["X-GitHub-Event"] == "deployment"
    assert json.loads(push.body)["after"] == json.loads(deployment.body)["sha"] != "{{commit}}"


@pytest.mark.parametrize("indent", [None, 2])
def test_a_colleagues_export_is_signed_with_your_secret_and_no_forgery_is(here, app, indent):
    here.send("checkout", subscription="theirs")
    here.send("github/push")
    post(here.url, token("forged", OTHER_SECRET))
    lines = (json.dumps(line, indent=indent) for line in json_lines(run("export").stdout))
    Path("bug.ndjson").write_text("\r\n".join(lines))
    environment = {"HOOKWELL_SECRET": OTHER_SECRET, "HOOKWELL_SUBSCRIPTION": "mine"}

    result = run("send", "bug.ndjson", "--to", app.url, env=environment)
    *tokens, push = app.received
    claims = [verify(one.body, OTHER_SECRET) for one in tokens]
    captured = here.events("state:accepted")
    assert [one["notification"]["id"] for one in claims] == [event.id for event in captured[:2]]
    assert {one["sub"] for one in claims} == {"mine"}
    assert push.headers["X-GitHub-Delivery"] == captured[2].id
    assert (result.returncode, "Left out thing.happened forged" in result.stderr) == (1, True)


@pytest.mark.parametrize("name", ["stripe/refund.created", "github/ping", "shopify/orders.paid"])
def test_an_exported_sample_keeps_its_sender_name_and_id(here, name):
    here.send(name)
    run("send", "-", input=run("export", "--format", "sample").stdout)
    (event,) = here.events()
    assert (event.attempts, event.changed) == (2, False)
    assert len({attempt.name for attempt in here.attempts(event)}) == 1


@pytest.mark.parametrize(
    "fields", [{"command": "/deploy", "trigger_id": "é"}, {"payload": '{"trigger_id":"1"}'}]
)
def test_an_exported_form_goes_out_as_a_form(here, app, fields):
    body, now = urlencode(fields), str(int(time.time()))
    digest = hmac.new(SECRET.encode(), f"v0:{now}:{body}".encode(), "sha256").hexdigest()
    headers = {"X-Slack-Signature": f"v0={digest}", "X-Slack-Request-Timestamp": now}
    post(here.url, body, headers | {"Content-Type": "application/x-www-form-urlencoded"})
    run("send", "-", "--to", app.url, input=run("export", "--format", "sample").stdout)
    assert app.received[0].body.decode() == body


def test_an_id_that_was_used_before_is_pointed_out_with_a_way_that_works(here):
    here.send("github/push")
    Path("mine.json").write_text(run("export", "--format", "sample").stdout.replace("main", "next"))
    assert "--new-id" in run("send", "mine.json").stderr
    assert run("send", "mine.json", "--new-id").stderr == ""
    assert [event.attempts for event in here.events()] == [2, 1]


def test_set_says_when_it_adds_a_key(send):
    assert "data.credit, so --set added it. Did you mean credits?" in (
        send(PAID, "--set", "data.credit=1").stderr
    )
    assert send(PAID, "--set", "data.credits=1").stderr == ""


@pytest.mark.parametrize(
    ("secret", "key"),
    [("v1,whsec_c2VjcmV0c2VjcmV0", b"secretsecret"), ("some raw text!", b"some raw text!")],
)
def test_standard_webhooks_go_with_both_header_families(receiver, secret, key):
    receiver.set_secret(secret, sender="standard")
    signed = receiver.sign("standard/invoice.paid")
    for family in ("webhook", "svix"):
        parts = ("id", "timestamp", "signature")
        headers = {f"webhook-{part}": signed.headers[f"{family}-{part}"] for part in parts}
        assert Webhook(key).verify(signed.body, headers)["type"] == "invoice.paid"


def test_each_new_shopify_event_has_a_fresh_event_id(here, app):
    here.send("shopify/orders.paid")
    here.send("shopify/orders.paid", app.url)
    for options in ([], ["--new-id"]):
        run("replay", "sender:shopify", "--to", app.url, *options)
    assert len({one.headers["X-Shopify-Event-Id"] for one in app.received} - {None}) == 3


def test_samples_narrows_the_list():
    assert run("samples", "Slack/app").stdout == "slack/app_mention\n"
    listed = json_lines(run("samples", "stripe", "--scenarios", "--json").stdout)
    assert {"stripe/checkout", "stripe/refund"} < {one["name"] for one in listed}


def test_a_har_file_is_no_payload(here):
    here.send(PAID)
    result = run("send", "-", input=run("export", "--format", "har").stdout)
    assert (result.returncode, "hookwell import" in result.stderr) == (2, True)


def test_the_public_key_that_send_prints_verifies_what_it_sends(send, app):
    key = Ed25519PublicKey.from_public_bytes(
        bytes.fromhex(send("discord/command").stderr.split()[-1])
    )
    _, headers, body = app.received[0]
    signed = headers["X-Signature-Timestamp"].encode() + body
    assert key.verify(bytes.fromhex(headers["X-Signature-Ed25519"]), signed) is None


def test_a_list_of_events_is_a_scenario_only_if_they_are_steps(receiver):
    Path("steps.json").write_text('{"events": ["checkout.paid", "stripe/invoice.paid"]}')
    Path("batch.json").write_text('{"events": [{"id": "EV1", "action": "paid"}]}')
    receiver.send("steps.json")
    receiver.send("batch.json", sender="gocardless")
    assert [event.sender for event in receiver.events()] == ["epoch", "stripe", "gocardless"]


def test_a_replay_says_when_it_adds_a_key(here, app):
    here.send(PAID)
    result = run("replay", f"event:{PAID}", "--to", app.url, "--set", "data.credit=1")
    assert "Did you mean credits?" in result.stderr


def test_the_receiver_accepts_two_senders_when_only_one_has_a_given_secret(serve, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    serve()
    result = run("send", "checkout.paid", "stripe/invoice.paid", "--attempts", "1")
    assert (result.returncode, result.stdout.count("✓")) == (0, 2)


def test_a_secrets_value_in_place_of_its_name_is_not_repeated(send):
    result = send("stripe/invoice.paid", "--secret", "whsec_real")
    assert (result.returncode, "not a value" in result.stderr) == (1, True)
    assert "whsec_real" not in result.stdout + result.stderr


def test_a_replay_prefers_a_secret_entered_since_to_a_generated_one(serve, app):
    serve()
    run("send", "github/push")
    run("secret", "set", "--sender", "github", "--name", "real", input=OTHER_SECRET)
    run("replay", "sender:github", "--to", app.url)
    (request,) = app.received
    digest = hmac.digest(OTHER_SECRET.encode(), request.body, "sha256").hex()
    assert request.headers["X-Hub-Signature-256"] == f"sha256={digest}"
