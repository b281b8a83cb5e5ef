"""Each frozen file is what a release wrote. It never changes: upgrades must meet it."""

import json
import os
import resource
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from hookwell.filters import Filter
from hookwell.store.reader import Reader
from hookwell.store.schema import EVENTS
from tests.store.test_schema import execute
from tests.support import HOOKWELL, SECRET, json_lines, post, run, stored, token, until, verify

HERE = Path(__file__).parent
SUMMARY = [
    ("retried", "accepted", 3, True, "error"),
    ("forged", "rejected", 1, False, None),
    ("rotated", "recovered", 1, False, "waiting"),
    ("GET /health", "probe", 1, False, None),
]


def summary(data):
    return [(e.id, e.state, e.attempts, e.pinned, e.app) for e in stored(data)]


@pytest.fixture
def old(data):
    execute(data / "hookwell.db", (HERE / "format-1.sql").read_text())
    return data / "hookwell.db"


@pytest.fixture
def large(old):
    """With 20,000 more probes."""
    with closing(sqlite3.connect(old)) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.row_factory = sqlite3.Row
        event = dict(connection.execute("SELECT * FROM events WHERE state = 'probe'").fetchone())
        attempt = dict(connection.execute("SELECT * FROM attempts ORDER BY id DESC").fetchone())
        for seq in range(event["seq"] + 10, event["seq"] + 20_010):
            for table, row in (
                ("events", event | {"seq": seq, "id": str(seq)}),
                ("attempts", attempt | {"id": seq, "event": seq}),
            ):
                marks = ",".join("?" * len(row))
                connection.execute(f"INSERT INTO {table} VALUES ({marks})", [*row.values()])
    return old


@pytest.mark.parametrize("format", [1, 2])
def test_a_released_format_opens_whole(data, serve, format):
    execute(data / "hookwell.db", (HERE / f"format-{format}.sql").read_text())
    server = serve()

    assert summary(data) == SUMMARY
    with Reader(Directory(data)) as reader:
        event = reader.resolve("retried")
        attempts = reader.attempts(event.seq)
        answers = [(attempt.status, attempt.duplicate) for attempt in attempts]
        assert answers == [(500, False), (200, False), (200, True)]
        request, reply = reader.exchange(attempts[0].id)
        assert (request.path, request.query, reply.headers) == ("/in", "a=1", (("X-A", "1"),))
        assert verify(request.body)["notification"] == event.payload["notification"]
        assert reader.forwards([event.seq])[0].body == "boom"
        assert reader.count(Filter("state:accepted")) == 1
        assert reader.count(Filter("CAFÉ id:retried")) == 1

    post(server.url, token("retried"))
    assert stored(data, "id:retried")[0].attempts == 4


def test_the_frozen_format_is_todays(tmp_path):
    """If this fails, the change to the tables needs a new format and an upgrade."""
    execute(tmp_path / "frozen", (HERE / f"format-{EVENTS.format}.sql").read_text())
    EVENTS.prepare(tmp_path / "new")

    def tables(name):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            return set(connection.execute("SELECT sql FROM sqlite_master"))

    assert tables("frozen") == tables("new")


def test_a_waiting_forward_is_sent_after_the_upgrade(old, data, serve, app):
    serve("--forward", app.url)
    until(lambda: stored(data, "id:rotated app:ok"))
    assert len(app.received) == 1


def test_a_command_that_only_reads_upgrades_too(old, data):
    assert len(json_lines(run("list", "--json").stdout)) == 4
    assert summary(data) == SUMMARY


def test_nothing_is_upgraded_under_an_older_receiver(old, data):
    before, directory = old.read_bytes(), Directory(data)
    with directory.lock("receiver"), Address("u", "c", "t", os.getpid()).publish(directory):
        result = run("list")
    assert (result.returncode, "An older Hookwell is running" in result.stderr) == (1, True)
    assert old.read_bytes() == before


def test_a_kill_during_the_upgrade_loses_nothing(large, data):
    with subprocess.Popen([HOOKWELL, "list"], stdout=subprocess.DEVNULL) as upgrading:
        until(data.joinpath("hookwell.db.new").exists)
        upgrading.kill()
    assert EVENTS.stored_format(large) == 1
    assert len(run("list").stdout.splitlines()) == 20_004
    assert summary(data)[:4] == SUMMARY


def test_a_full_disk_leaves_the_old_file_and_says_so(large, data):
    before, cap = large.read_bytes(), (resource.RLIMIT_FSIZE, (2**20, 2**20))
    result = run("list", preexec_fn=lambda: resource.setrlimit(*cap))
    assert (result.returncode, "Free some space" in result.stderr) == (1, True)
    assert large.read_bytes() == before
    assert not list(data.glob("*.new"))


@pytest.mark.parametrize("format", [1, 2])
def test_a_released_export_imports_with_its_states(data, monkeypatch, format):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    assert run("import", HERE / f"format-{format}.ndjson").returncode == 0
    assert summary(data)[:2] == SUMMARY[:2]
    assert len(summary(data)) == 4


def test_released_secrets_go_on_verifying(data, start):
    key = {"sender": "epoch", "secret": SECRET, "subscription": "sub-1", "origin": "secret set"}
    data.mkdir()
    (data / "secrets.json").write_text(json.dumps([key | {"retired": ["x" * 40]}]))
    server = start("serve")
    assert post(server.url, token()).status == 200
    assert post(server.url, token(secret="x" * 40)).body == b"old-secret\n"
