"""Driving a receiver from elsewhere: here, from another working directory."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from hookwell.errors import UsageError
from hookwell.testing import Hookwell
from tests.support import HOOKWELL, SECRET, json_lines, post, run, token

TOKEN = "5f1d0c9a7be34c2e8d6a41b7f0c3e95d"


@pytest.fixture
def remote(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", TOKEN)
    server = serve("--control", "127.0.0.1:0")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setenv("HOOKWELL_CONTROL_URL", server.addresses["control"])
    return server


def test_every_command_uses_that_receiver(remote, app, monkeypatch):
    monkeypatch.delenv("HOOKWELL_SECRET")
    body = token("n") + b"\n"
    post(remote.url, body)
    run("respond", "500,200")
    assert run("send", "checkout.paid", "--time-scale", 0).returncode == 0
    assert run("wait", "attempts:2").returncode == 0
    assert [event["attempts"] for event in json_lines(run("list", "--json").stdout)] == [1, 2]
    assert run("show", "n", "--raw", input=b"").stdout == body
    assert run("replay", "id:n", "--to", app.url).returncode == 0

    exported = run("export").stdout
    assert "2 events" in run("clear", "--yes").stdout
    assert "Imported 2 events" in run("import", "-", input=exported).stdout
    assert json.loads(run("secret", "list", "--json").stdout)["origin"] == "HOOKWELL_SECRET"
    assert list(Path().iterdir()) == []


def test_the_python_class_uses_it_and_leaves_no_rule_behind(remote):
    with Hookwell() as receiver:
        receiver.respond("500,200")
        assert (receiver.url, receiver.secret) == (remote.url, SECRET)
        receiver.send("checkout.paid")
        assert [attempt.status for attempt in receiver.attempts(receiver.wait())] == [500, 200]
    assert post(remote.url, token()).status == 200
    with pytest.raises(UsageError, match="Set relay there"), Hookwell(relay=True):
        pass


def test_a_wrong_token_or_address_is_one_clear_error(remote, monkeypatch):
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", "wrong")
    assert "Authorization" in run("list").stderr
    monkeypatch.delenv("HOOKWELL_CONTROL_TOKEN")
    assert "Set HOOKWELL_CONTROL_TOKEN" in run("list").stderr
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", TOKEN)
    remote.stop()
    result = run("clear", "--yes")
    assert (result.returncode, "No receiver answers at" in result.stderr) == (1, True)


@pytest.mark.parametrize("weak", [None, "hunter2", "a" * 64])
def test_beyond_loopback_it_needs_a_strong_token(monkeypatch, weak):
    if weak:
        monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", weak)
    result = run("serve", "--port", 0, "--control", "0.0.0.0:0")
    assert (result.returncode, "HOOKWELL_CONTROL_TOKEN" in result.stderr) == (2, True)
    assert "hunter2" not in result.stderr


def test_an_open_port_is_named_as_bound_and_answers_to_any_name(monkeypatch):
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [HOOKWELL, "serve", "--port", "0", "--control", f"0.0.0.0:{port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            banner = "".join(server.stdout.readline() for _ in range(3))
            url, named = f"http://127.0.0.1:{port}/status", {"Host": f"hookwell:{port}"}
            assert post(url, headers=named, method="GET").status == 401
            named["Authorization"] = f"Bearer {TOKEN}"
            assert post(url, headers=named, method="GET").status == 200
            assert (
                post(url, headers=named | {"Origin": "http://a.test"}, method="GET").status == 403
            )
        finally:
            server.terminate()
    assert f"http://0.0.0.0:{port} (every interface)" in banner


def test_the_delivery_port_is_not_taken_for_the_control_port(receiver, monkeypatch):
    monkeypatch.setenv("HOOKWELL_CONTROL_URL", receiver.url)
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", "any")
    assert "is not the control port" in run("list").stderr
