import json
from pathlib import Path

import pytest

from hookwell.emulator import scenarios
from tests.emulator.conftest import Api
from tests.support import json_lines, run, stored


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
