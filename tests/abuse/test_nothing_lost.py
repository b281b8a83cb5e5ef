import http.client
import itertools
import json
import random
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from tests.conftest import SOAK
from tests.support import (
    OTHER_SECRET,
    SECRET,
    notification,
    post,
    run,
    stored,
    token,
    until,
)

SENDERS = 8


def test_kill_9_under_load_loses_no_acknowledged_delivery_and_no_forward(serve, app, data):
    dice, numbers, acknowledged = random.Random(1), itertools.count(), []

    def send_until_it_dies(url):
        with suppress(OSError, http.client.HTTPException):
            for _ in range(2000):
                id = f"n{next(numbers)}"
                assert post(url, token(id, exp=2**32)).status == 200
                acknowledged.append(id)

    for _ in range(100 if SOAK else 4):
        server, enough = (
            serve("--forward", app.url, "--quiet"),
            len(acknowledged) + dice.randint(1, 150),
        )
        with ThreadPoolExecutor(SENDERS) as pool:
            sending = [pool.submit(send_until_it_dies, server.url) for _ in range(SENDERS)]
            until(lambda enough=enough: len(acknowledged) >= enough)
            server.kill()
        assert [one.exception() for one in sending] == [None] * SENDERS

    serve("--forward", app.url, "--quiet")
    events = stored(data)
    assert set(acknowledged) <= {event.id for event in events}
    assert {event.attempts for event in events} == {1}
    for event in events[::500] + events[-1:]:
        until(lambda event=event: stored(data, f'id:"{event.id}" app:ok'))
    until(lambda: not stored(data, "-app:ok"))
    assert set(app.ids()) == {event.id for event in events}
    with closing(sqlite3.connect(data / "hookwell.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_locked_database_gives_503_and_then_recovers(serve, data):
    server = serve()
    with closing(sqlite3.connect(data / "hookwell.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert post(server.url, token("a")).status == 503
        server.await_text("Another program has locked")
    assert post(server.url, token("a")).status == 200
    server.await_text("can be written again")
    assert stored(data)[0].attempts == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_with_no_room_gives_503_and_then_recovers(serve, data):
    """A limit on file size stands in for a full disk: writes fail in the same place."""
    server = serve("--quiet")
    unlimited = resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (300_000, unlimited[1]))
    answers = {id: post(server.url, token(id)).status for id in map(str, range(30))}
    assert set(answers.values()) == {200, 503}
    server.await_text("Free some space")

    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, unlimited)
    answers["after"] = post(server.url, token("after")).status
    assert [event.id for event in stored(data)] == [id for id in answers if answers[id] == 200]
    assert answers["after"] == 200


def test_no_secret_reaches_a_database_log_export_or_reply(serve, start, app, data):
    server, emulator = serve("--forward", app.url), start("emulate")
    bodies = [token(), token(secret=OTHER_SECRET), token(notification(text="x" * 100_000)), b"junk"]
    seen = [post(server.url, body).body.decode() for body in bodies]
    commands = [
        ("secret", "set"),
        ("emulate", "connect"),
        ("emulate", "emit", "checkout"),
        ("replay", "verified:true"),
        ("list", "--json"),
        *(("export", "--unmasked", "--format", format) for format in ("ndjson", "har", "curl")),
    ]
    seen += [repr(run(*words, input=OTHER_SECRET)) for words in commands]
    seen += [repr(server.control.status()), repr(server.control.address)]
    seen += [
        path.read_bytes().decode("latin-1")
        for path in (*data.glob("*.db*"), server.log, emulator.log)
    ]

    entered = [key["secret"] for key in json.loads((data / "secrets.json").read_text())]
    keys = [(data / "api-key").read_text().strip(), server.control.address.token]
    assert len(entered) == 2
    assert [s for s in (SECRET, *entered, *keys) if s in "".join(seen)] == []
