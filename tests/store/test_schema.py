import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hookwell.config.directory import Directory
from hookwell.errors import StorageError
from hookwell.filters import Filter
from hookwell.store.reader import Reader
from hookwell.store.schema import EVENTS, Schema
from tests.support import post, run, stored, token, verify

FROZEN = Path(__file__).with_name("format-1.sql")


def execute(path, script):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_format_1_opens_whole(data, serve):
    """The frozen file is what a release wrote. It never changes: migrations must meet it."""
    execute(data / "hookwell.db", FROZEN.read_text())
    server = serve()

    summary = [(e.id, e.state, e.attempts, e.pinned, e.app) for e in stored(data)]
    assert summary == [
        ("retried", "accepted", 3, True, "error"),
        ("forged", "rejected", 1, False, None),
        ("rotated", "recovered", 1, False, "waiting"),
        ("GET /health", "probe", 1, False, None),
    ]
    with Reader(Directory(data)) as reader:
        event = reader.resolve("retried")
        attempts = reader.attempts(event.seq)
        assert [(a.status, a.duplicate) for a in attempts] == [
            (500, False),
            (200, False),
            (200, True),
        ]
        request, reply = reader.exchange(attempts[0].id)
        assert (request.path, request.query, reply.headers) == ("/in", "a=1", (("X-A", "1"),))
        assert verify(request.body)["notification"] == event.payload["notification"]
        assert reader.forwards([event.seq])[0].body == "boom"
        assert (
            reader.count(Filter("state:accepted")) == reader.count(Filter("CAFÉ id:retried")) == 1
        )

    post(server.url, token("retried"))
    assert stored(data, "id:retried")[0].attempts == 4


def test_a_migration_runs_once_and_a_failing_one_changes_nothing(tmp_path):
    path, first = tmp_path / "db", "CREATE TABLE t (a); INSERT INTO t VALUES ('x;y');"
    Schema(1, [first]).prepare(path)
    with pytest.raises(StorageError):
        Schema(1, [first, "DELETE FROM t; NONSENSE;"]).prepare(path)
    for _ in range(2):
        Schema(1, [first, "ALTER TABLE t ADD b DEFAULT 2;"]).prepare(path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT * FROM t").fetchall() == [("x;y", 2)]


def newer(path):
    execute(path, FROZEN.read_text() + f"PRAGMA user_version = {len(EVENTS.migrations) + 1};")


def foreign(path):
    execute(path, "CREATE TABLE events (theirs)")


def no_database(path):
    path.parent.mkdir()
    path.write_text("my shopping list\n" * 100)


def damaged(path):
    execute(path, FROZEN.read_text())
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xa5" * 8192 + content[12288:])


@pytest.mark.parametrize("command", [("serve", "--port", "0"), ("list",)])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (newer, "newer Hookwell"),
        (foreign, "another program"),
        (no_database, "damaged"),
        (damaged, "damaged"),
    ],
)
def test_a_database_that_is_not_ours_to_change_is_refused_untouched(data, make, cause, command):
    make(path := data / "hookwell.db")
    before = path.read_bytes()
    result = run(*command)
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert path.read_bytes() == before
