"""Real development servers, as people run them."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.deliveries import github
from tests.support import until

HANDLER = """
import os, pathlib, threading

def handle(id):
    with open("seen", "a") as seen:
        print(id, file=seen)
    if id == "poison":
        os._exit(1)
    if id == "slow" and not FIXED:
        threading.Event().wait(60)
"""
FLASK = """
import flask
app = flask.Flask(__name__)

@app.post("/")
def hook():
    handle(flask.request.headers["X-GitHub-Delivery"])
    return ""
"""
ASGI = """
import asyncio

async def app(scope, receive, send):
    ended = asyncio.Event()
    loop, id = asyncio.get_running_loop(), dict(scope["headers"])[b"x-github-delivery"].decode()
    work = lambda: (handle(id), loop.call_soon_threadsafe(ended.set))
    threading.Thread(target=work, daemon=True).start()
    await ended.wait()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})
"""
SERVERS = {
    "flask": (FLASK, "flask --app app run --debug --port {port}"),
    "uvicorn": (ASGI, "uvicorn app:app --reload --lifespan off --port {port}"),
}


@pytest.fixture
def develop(receiver):
    """Starts a server on a free port, and forwards to it."""
    processes = []

    def start(source, command):
        Path("app.py").write_text(f"FIXED = False\n{HANDLER}{source}")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = command.format(port=port)
        processes.append(
            subprocess.Popen(command, shell=True, env=environment, start_new_session=True)
        )
        receiver.forward(f"http://localhost:{port}")

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def seen():
    return Path("seen").read_text().split() if Path("seen").exists() else []


def save(number):
    """With a new time each, as a reloader may have only just begun to watch."""
    Path("draft").write_text(Path("app.py").read_text().replace("FIXED = False", "FIXED = True"))
    os.utime("draft", (2e9 + number, 2e9 + number))
    Path("draft").replace("app.py")


def test_saving_during_a_forward_under_flask_loses_nothing(receiver, develop):
    develop(*SERVERS["flask"])
    for id in ("slow", "next"):
        github(receiver.url, id)
    until(seen)
    save(0)
    receiver.wait("app:ok", count=2, timeout=60)
    assert seen() == ["slow", "slow", "next"]


@pytest.mark.parametrize("server", SERVERS)
def test_a_stream_of_events_arrives_in_order_through_reloads(receiver, develop, server):
    develop(*SERVERS[server])
    ids = [f"n{number}" for number in range(90)]
    for number, id in enumerate(ids):
        github(receiver.url, id)
        if number % 30 == 10:
            until(lambda id=id: id in seen())
            save(number)
    receiver.wait("app:ok", count=len(ids), timeout=60)
    assert list(dict.fromkeys(seen())) == ids


def test_an_event_that_crashes_a_supervised_app_steps_aside(receiver, develop):
    develop(FLASK, "while true; do flask --app app run --port {port}; done")
    for id in ("poison", "next"):
        github(receiver.url, id)
    receiver.wait("id:next app:ok", timeout=60)
    assert seen() == ["poison"] * 3 + ["next"]
    assert "seems to kill" in receiver.forwards(receiver.wait("app:error"))[0].error
