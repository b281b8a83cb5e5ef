"""Large stores, built once through the real verifier and writer, and kept between runs."""

import asyncio
import hashlib
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager

from hookwell.config.directory import Directory
from hookwell.config.live import LiveConfig
from hookwell.config.settings import Sources
from hookwell.http_messages import Request
from hookwell.model import NewAttempt
from hookwell.senders.keyring import Secret
from hookwell.store.reader import Reader
from hookwell.store.schema import EVENTS
from hookwell.store.store import Store
from tests.benchmarks import traffic
from tests.benchmarks.harness import WORK

HEADERS = ((b"Host", b"hooks.example"), (b"Content-Type", b"application/jwt"))


def store(count):
    """Its events are 50 ms apart and end now. One in a thousand is failing."""
    schema = hashlib.sha256(EVENTS.tables.encode()).hexdigest()[:8]
    path = WORK / f"store-{count}-{schema}"
    if not (path / "complete").exists():
        for stale in WORK.glob(f"store-{count}-*"):
            shutil.rmtree(stale)
        print(f"  (building a store of {count:,} events)", flush=True)
        asyncio.run(_fill(Directory(path), count))
        (path / "complete").touch()
    return path


async def _fill(directory, count):
    directory.prepare()
    settings = Sources(environment={"HOOKWELL_SECRET": Secret(traffic.SECRET)}).load()
    now = time.time()
    verifier = LiveConfig(directory, settings).verifier
    async with Store.open(directory) as store:
        written = store.writer.execute()
        for number in range(count):
            request = Request(headers=HEADERS, body=traffic.token())
            verification = verifier.verify(request, time.time())
            status = 500 if number % 1000 == 0 else 200
            id = int((now - (count - number) * 0.05) * 1e6)
            latest = store.recorder.record(
                NewAttempt(id, request, verification, True, False, status)
            )
            if number % 5000 == 0:
                await written
                written = latest


@contextmanager
def borrowed(count):
    """A store that is put back as it was."""
    path = store(count)
    with Reader(Directory(path)) as reader:
        newest = reader.newest()
    try:
        yield path
    finally:
        with closing(sqlite3.connect(Directory(path).database)) as connection, connection:
            EVENTS.set_up(connection).execute("DELETE FROM events WHERE seq > ?", (newest,))
