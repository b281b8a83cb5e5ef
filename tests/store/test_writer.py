import asyncio
import sqlite3
from contextlib import closing

import pytest

from hookwell.errors import StorageError
from hookwell.filters import Sql
from hookwell.store.checkpoints import COMMITS, WAL_SIZE
from hookwell.store.schema import Schema
from hookwell.store.writer import Writer
from tests.support import OTHER_SECRET, notification, post, token

SCHEMA = Schema(1, 1, "CREATE TABLE t (n UNIQUE);")


@pytest.fixture
def path(tmp_path):
    SCHEMA.prepare(tmp_path / "db")
    return tmp_path / "db"


def numbers(path):
    with closing(sqlite3.connect(path)) as connection:
        return [n for (n,) in connection.execute("SELECT n FROM t ORDER BY rowid")]


async def test_small_commits_reuse_the_log(path):
    async with Writer.open(path, SCHEMA) as writer:
        for number in range(10 * COMMITS):
            await writer.insert("t", (number,))
        pages = path.with_name("db-wal").stat().st_size / 4096
    assert pages < 2 * 10 * COMMITS  # Each commit writes at least two.


async def test_waiting_writes_share_commits_and_keep_their_order(path):
    batches = []
    async with Writer.open(path, SCHEMA, lambda batch, error: batches.append(batch)) as writer:
        await asyncio.gather(*(writer.insert("t", (n,)) for n in range(1000)))
        assert numbers(path) == list(range(1000))
    assert len(batches) < 10


async def test_a_cancelled_write_is_still_made_and_harms_no_other(path):
    async with Writer.open(path, SCHEMA) as writer:
        writer.insert("t", (1,)).cancel()
        await writer.insert("t", (2,))
        writer.insert("t", (3,))
    assert numbers(path) == [1, 2, 3]


async def test_a_failed_transaction_leaves_nothing_and_the_next_works(path):
    async with Writer.open(path, SCHEMA) as writer:
        with pytest.raises(StorageError):
            await writer.execute(*[Sql("INSERT INTO t VALUES (1)")] * 2)
        await writer.insert("t", (2,))
    assert numbers(path) == [2]


async def test_every_commit_is_synced(path):
    async with Writer.open(path, SCHEMA) as writer, writer.transaction() as connection:
        assert await connection.execute_fetchall("PRAGMA synchronous") == [(2,)]  # FULL


async def test_the_log_is_checkpointed_while_writes_go_on(path):
    sizes = []
    async with Writer.open(path, SCHEMA) as writer:
        for number in range(3 * WAL_SIZE // 2**20):
            await writer.execute(
                Sql("INSERT INTO t VALUES (? || hex(zeroblob(262144)))", (number,))
            )
            sizes.append(path.stat().st_size)
    assert sizes[-1] > WAL_SIZE / 2


async def test_any_exception_reaches_those_who_wait(path):
    class Unbindable:
        def __conform__(self, protocol):
            raise ResourceWarning("made an error")

    async with Writer.open(path, SCHEMA) as writer:
        with pytest.raises(StorageError, match="made an error"):
            await writer.insert("t", (Unbindable(),))
        await writer.insert("t", (2,))
    assert numbers(path) == [2]


def test_the_counts_that_triggers_keep_match_a_recount(receiver):
    receiver.respond("500,200@1ms,200", when="id:a,b")
    for id, sub in zip("aabbbccd", "12111121", strict=True):
        post(receiver.url, token(id, sub=sub))
        post(receiver.url, token(id + "x", OTHER_SECRET, sub=sub))
    post(receiver.url, b"junk")
    post(receiver.url, token(notification("d", "another.name")))
    receiver.set_secret(OTHER_SECRET)
    receiver.clear("id:c")

    with closing(sqlite3.connect(receiver.directory.database)) as connection:
        traits = "name, state, subscriptions, sender, namespace, resource_type, verified, changed"
        recount = connection.execute(f"SELECT {traits}, count(*) FROM events GROUP BY {traits}")
        assert sorted(connection.execute("SELECT * FROM groups")) == sorted(recount)
        receiver.clear()
        assert connection.execute("SELECT unverified_bytes FROM meta").fetchall() == [(0,)]
        assert connection.execute("SELECT count(*) FROM attempts").fetchall() == [(0,)]
