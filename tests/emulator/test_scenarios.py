import json
from pathlib import Path

import pytest

from hookwell.emulator import scenarios
from tests.emulator.conftest import Api
from tests.support import OTHER_SECRET, json_lines, run, stored, verify


@pytest.mark.parametrize("name", scenarios.catalog())
def test_every_scenario_arrives_in_order(hookwell_emulator, hookwell, name):
    hookwell_emulator.connect(hookwell)
    played = hookwell_emulator.play(name)
    arrived = hookwell.events("state:accepted -type:webhook")
    assert [event.id for event in arrived] == [one["id"] for one in played]


def test_ids_are_consistent_within_a_play_and_fresh_between_plays():
    first, second = ({n["resource_id"] for n in scenarios.load("dds")} for _ in range(2))
    assert len(first) == len(second) == 1
    assert first != second


def test_faults_are_repeatable_with_a_seed():
    notifications = [{"n": n} for n in range(30)]
    faults = scenarios.DeliveryFaults(duplicate=0.3, drop=0.3, reorder=True, seed=5)
    played = faults.apply(notifications)
    assert played == faults.apply(notifications)
    assert {one.get("copies") for one in played} == {None, 0, 2}
    assert [one["n"] for one in played] != list(range(30))


def test_connect_emit_and_reconcile_from_the_command_line(serve, emulate, data):
    serve()
    emulate("--time-scale", 0)
    assert run("emulate", "connect").stdout == run("emulate", "connect").stdout
    mine = {"resource_type": "t", "namespace": "n", "resource_id": "{{thing}}"}
    Path("mine.json").write_text("\ufeff" + json.dumps({"notifications": [mine, mine]}))

    run("emulate", "emit", "mine.json", "--duplicate", 1)
    assert [event.attempts for event in stored(data, "event:t/n")] == [2, 2]
    assert run("reconcile").returncode == 0

    dropped = json_lines(run("emulate", "emit", "checkout", "--drop", 1, "--json").stdout)
    result = run("reconcile", "--json")
    assert result.returncode == 1
    assert {gap["id"] for gap in json_lines(result.stdout)} == {one["id"] for one in dropped}
    assert run("reconcile", "--namespace", "n").returncode == 0


def test_reconcile_takes_a_url_and_a_key_and_tells_rejected_from_lost(serve, emulate, monkeypatch):
    serve()
    monkeypatch.setenv("HOOKWELL_API_KEY", "my-key")
    process, _ = emulate("--time-scale", 0)
    subscription = json.loads(run("emulate", "connect", "--json").stdout)
    api = Api(process.url, "my-key")
    secret = api("POST", f"/webhooks/{subscription['id']}/rotate-secret").json()["secret"]
    api.emit()

    assert json.loads(run("reconcile", process.url, "--json").stdout)["problem"] == "rejected"
    run("secret", "set", "--subscription", subscription["id"], input=secret)
    assert run("reconcile", process.url).returncode == 0


def test_reordering_never_leaves_the_order_as_it_was():
    pair = [{"n": 0}, {"n": 1}]
    for seed in range(20):
        assert scenarios.DeliveryFaults(reorder=True, seed=seed).apply(pair) == pair[::-1]


def test_emit_fails_unless_something_was_delivered(emulate, app):
    _, api = emulate("--time-scale", 0)
    assert run("emulate", "emit", "checkout").returncode == 1
    api.subscribe(app.url)
    app.answer = lambda _: (401, {}, b"")
    result = run("emulate", "emit", "checkout")
    assert (result.returncode, result.stdout.count("✗ 401")) == (1, 2)
    assert "hookwell send" in run("emulate", "emit", "stripe/refund").stderr


@pytest.mark.parametrize("through_receiver", [False, True])
def test_connect_takes_the_subscription_that_an_app_has(serve, emulate, app, through_receiver):
    process, _ = emulate()
    if through_receiver:
        serve("--forward", app.url)
        run("emulate", "connect")
    run("secret", "set", "--subscription", "mine", input=OTHER_SECRET)
    run("emulate", "connect", *[app.url] * (not through_receiver), "--subscription", "mine")
    process.stop()
    emulate()
    if through_receiver:
        run("emulate", "connect")
    (emitted,) = json_lines(run("emulate", "emit", "checkout.paid", "--json").stdout)
    assert [delivery["webhook_id"] for delivery in emitted["deliveries"]] == ["mine"]
    claims = verify(app.wait_for(2 + 2 * through_receiver)[-1].body, OTHER_SECRET)
    assert (claims["sub"], claims["notification"]["id"]) == ("mine", emitted["id"])
