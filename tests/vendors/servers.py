"""A real Gitea and a real Alertmanager, on loopback. `make vendors` runs those that are on PATH."""

import base64
import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from hookwell.testing import Hookwell
from tests.senders import vectors
from tests.support import post, until

KEY = "a-secret-for-a-real-server"
JSON = {"Content-Type": "application/json"}


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, health):
    def is_up():
        with suppress(OSError):
            return post(health, method="GET").status == 200

    with Path("server.log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        until(is_up)
        yield
    finally:
        process.kill()
        process.wait()


def record(case, receiver, event, secret=KEY):
    with receiver.reader() as reader:
        vectors.record(case, secret, event.received, reader.exchange(event.seq)[0], event)


def test_gitea_with_json_and_form_bodies(app, tmp_path):
    port = free_port()
    Path("app.ini").write_text(f"""
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {tmp_path}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
""")
    Path("home").mkdir(exist_ok=True)
    gitea = [program("gitea"), "--config", tmp_path / "app.ini"]
    user = ["--username", "example", "--password", KEY, "--email", "a@example.com", "--admin"]
    for words in (["migrate"], ["admin", "user", "create", *user]):
        subprocess.run([*gitea, *words], check=True, capture_output=True)

    def call(path, **fields):
        login = {"Authorization": "Basic " + base64.b64encode(f"example:{KEY}".encode()).decode()}
        answer = post(f"http://127.0.0.1:{port}/api/v1{path}", json.dumps(fields), JSON | login)
        assert answer.status == 201, answer.body

    health = f"http://127.0.0.1:{port}/api/healthz"
    with running([*gitea, "web"], health), Hookwell(KEY, forward=app.url) as receiver:
        call("/user/repos", name="r")
        for path, format, secret in (
            ("json", "json", KEY),
            ("form", "form", KEY),
            ("bare", "json", ""),
        ):
            config = {"url": f"{receiver.url}/{path}", "content_type": format, "secret": secret}
            call(
                "/repos/example/r/hooks",
                type="gitea",
                active=True,
                events=["issues"],
                config=config,
            )
        call("/repos/example/r/issues", title="Ça & là ☕")

        for format in ("json", "form"):
            event = receiver.wait(f"path:/{format}")
            assert (event.sender, event.name, event.verified) == ("gitea", "issues.opened", True)
            assert event.message == "Ça & là ☕"
            record(f"gitea {format}", receiver, event)
        (bare,) = until(lambda: receiver.events("path:/bare"))
        assert (bare.sender, bare.reason) == ("gitea", "unsigned")

        forwarded = {one.target: one for one in app.wait_for(2)}
        receiver.replay("path:/form")
        assert "payload" in parse_qs(app.received[2].body.decode())
        assert app.received[2].headers.items() == forwarded["/form"].headers.items()


@pytest.mark.parametrize(
    ("case", "http_config", "secret"),
    [
        ("bearer", {"authorization": {"credentials": KEY}}, KEY),
        ("basic", {"basic_auth": {"username": "me", "password": KEY}}, f"me:{KEY}"),
    ],
)
def test_alertmanager_gets_through_to_the_app(app, case, http_config, secret):
    address, binary = f"127.0.0.1:{free_port()}", program("prometheus-alertmanager", "alertmanager")
    with Hookwell(forward=app.url) as receiver:
        receiver.set_secret(secret, sender="alertmanager")
        hook = {"url": f"{receiver.url}/alerts", "http_config": http_config}
        route = {
            "receiver": "r",
            "group_wait": "0s",
            "group_interval": "1s",
            "repeat_interval": "1s",
        }
        config = {"route": route, "receivers": [{"name": "r", "webhook_configs": [hook]}]}
        Path("config.yml").write_text(json.dumps(config))
        options = ["--config.file=config.yml", "--storage.path=data", "--cluster.listen-address="]
        options += [f"--web.listen-address={address}", f"--web.external-url=http://{address}"]
        with running([binary, *options], f"http://{address}/-/ready"):
            alert = [{"labels": {"alertname": "DrumTooHot"}}]
            assert post(f"http://{address}/api/v2/alerts", json.dumps(alert), JSON).status == 200
            first, reminder = app.wait_for(2)[:2]

        # A reminder has the very same body, and must not be taken for a duplicate.
        assert (first.body, "Authorization" in first.headers) == (reminder.body, True)
        event = receiver.events()[0]
        assert (event.sender, event.name, event.verified) == ("alertmanager", "firing", True)
        record(f"alertmanager {case}", receiver, event, secret)
