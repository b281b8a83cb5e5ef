"""Small Flask and SQLite apps that sell credits. Each has one bug, or only looks as if it had."""

import hashlib
import queue
import sqlite3
import threading
import time
import uuid
from contextlib import closing, contextmanager

import jwt
from flask import Flask, abort, request
from werkzeug.serving import make_server

from tests.support import SECRET

TABLES = {
    "seen": "id PRIMARY KEY",
    "ledger": "id INTEGER PRIMARY KEY, checkout, credits, note",
    "checkouts": "id PRIMARY KEY, status, updated",
}
WORK = 0.05


class Shop:
    """Right: it verifies, claims the id, and acts, all in one transaction."""

    query = "SELECT coalesce(sum(credits), 0) FROM ledger"

    def __init__(self, path):
        self.path, self.flask = path, Flask(__name__)
        self.flask.post("/hook")(self.hook)
        with self.transaction() as db:
            for name, columns in TABLES.items():
                db.execute(f"CREATE TABLE {name} ({columns})")

    @contextmanager
    def transaction(self):
        with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("BEGIN IMMEDIATE")
            yield db

    def state(self):
        with self.transaction() as db:
            return db.execute(self.query).fetchall()

    def reset(self):
        with self.transaction() as db:
            for name in TABLES:
                db.execute(f"DELETE FROM {name}")

    def hook(self):
        self.handle(self.verified())
        return "", 204

    def verified(self):
        checks = {"issuer": "epoch-fm-api", "subject": "hookwell-local"}
        try:
            token, options = request.get_data(), {"require": ["sub"]}
            return jwt.decode(token, SECRET, ["HS256"], options, **checks)["notification"]
        except jwt.InvalidTokenError:
            return abort(401)

    def unverified(self):
        return jwt.decode(request.get_data(), options={"verify_signature": False})["notification"]

    def handle(self, event):
        with self.transaction() as db:
            if event["resource_type"] == "checkout" and self.claim(db, event):
                self.act(db, event["resource_id"], event["data"]["credits"])

    def claim(self, db, event):
        return db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event["id"]]).rowcount

    def act(self, db, checkout, amount, note=None):
        db.execute("INSERT INTO ledger VALUES (NULL, ?, ?, ?)", [checkout, amount, note])

    def balance(self, db):
        return db.execute(Shop.query).fetchone()[0]


@contextmanager
def serving(wsgi):
    server = make_server("127.0.0.1", 0, wsgi, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/hook"
    server.shutdown()


# Right, but suspicious


class WorksAfterAnswering(Shop):
    def __init__(self, path):
        super().__init__(path)
        self.jobs = queue.Queue()
        threading.Thread(target=self.work, daemon=True).start()

    def hook(self):
        self.jobs.put(self.verified())
        return "", 202

    def work(self):
        while event := self.jobs.get():
            time.sleep(WORK)
            self.handle(event)


class MakesUpIdsAndTimes(Shop):
    query = "SELECT note, credits, seen.id FROM ledger JOIN seen ON seen.rowid = ledger.id"

    def act(self, db, checkout, amount):
        super().act(db, checkout, amount, f"{uuid.uuid4()} {time.ctime()} {time.time() + 9e6:.0f}")


class NumbersItsRows(Shop):
    query = "SELECT * FROM ledger"


class TouchesItsRowOnARetry(Shop):
    query = "SELECT * FROM checkouts"

    def claim(self, db, event):
        return True

    def act(self, db, checkout, amount):
        upsert = """INSERT INTO checkouts VALUES (?, ?, strftime('%Y-%m-%d %H:%M:%f'))
            ON CONFLICT DO UPDATE SET status = max(status, excluded.status),
                updated = excluded.updated"""
        db.execute(upsert, [checkout, "paid" if amount > 0 else "refunded"])


class RefusesAnEarlyRefund(Shop):
    def act(self, db, checkout, amount):
        if self.balance(db) + amount < 0:
            abort(404)
        super().act(db, checkout, amount)


class TurnsCopiesAway(Shop):
    def __init__(self, path):
        super().__init__(path)
        self.busy = threading.Lock()

    def handle(self, event):
        if not self.busy.acquire(blocking=False):
            abort(409)
        time.sleep(0.01)
        super().handle(event)
        self.busy.release()


class RemembersIdsPastAReset(Shop):
    def __init__(self, path):
        super().__init__(path)
        self.ids = set()

    def claim(self, db, event):
        return event["id"] not in self.ids and not self.ids.add(event["id"])


class ReportsItsUptime(Shop):
    def state(self):
        return {"uptime": time.monotonic(), "balance": super().state()}


class IgnoresForgeriesQuietly(Shop):
    def __init__(self, path):
        super().__init__(path)
        self.flask.errorhandler(401)(lambda error: ("", 200))


# One bug each


class NeverDeduplicates(Shop):
    def claim(self, db, event):
        return True


class NeverDeduplicatesInItsWorker(NeverDeduplicates, WorksAfterAnswering):
    pass


class NeverDeduplicatesAmongIdsAndTimes(NeverDeduplicates, MakesUpIdsAndTimes):
    query = "SELECT note, credits FROM ledger"


class ExtendsOnEveryDelivery(NeverDeduplicates):
    query = "SELECT id, updated FROM checkouts"

    def act(self, db, checkout, amount):
        upsert = """INSERT INTO checkouts VALUES ('alice', '', :now + :month)
            ON CONFLICT DO UPDATE SET updated = updated + :month"""
        db.execute(upsert, {"now": time.time(), "month": 30 * 86400})


class ExtendsAJulianDay(ExtendsOnEveryDelivery):
    def act(self, db, checkout, amount):
        upsert = """INSERT INTO checkouts VALUES ('alice', '', julianday() + 30)
            ON CONFLICT DO UPDATE SET updated = updated + 30"""
        db.execute(upsert)


class MakesANewKeyOnEveryDelivery(NeverDeduplicates):
    query = "SELECT id, status FROM checkouts"

    def act(self, db, checkout, amount):
        db.execute("REPLACE INTO checkouts VALUES ('alice', ?, 0)", [uuid.uuid4().hex])


class ActsLateOnADuplicate(Shop):
    def claim(self, db, event):
        if not (new := super().claim(db, event)):
            threading.Timer(0.3, self.act_again).start()
        return new

    def act_again(self):
        with self.transaction() as db:
            self.act(db, "again", 1)


class DeduplicatesByBody(Shop):
    def claim(self, db, event):
        return super().claim(db, {"id": hashlib.sha256(request.get_data()).hexdigest()})


class DeduplicatesOnlyPayments(Shop):
    def claim(self, db, event):
        return event["data"]["credits"] < 0 or super().claim(db, event)


class RemembersOnlyTheLastId(Shop):
    def claim(self, db, event):
        db.execute("DELETE FROM seen WHERE id != ?", [event["id"]])
        return super().claim(db, event)


class LooksBeforeItClaims(Shop):
    def handle(self, event):
        with self.transaction() as db:
            seen = db.execute("SELECT 1 FROM seen WHERE id = ?", [event["id"]]).fetchone()
        time.sleep(WORK)
        if not seen:
            super().handle(event)

    def claim(self, db, event):
        return super().claim(db, event) or True


class ActsBeforeVerifying(Shop):
    def hook(self):
        self.handle(self.unverified())
        self.verified()
        return "", 204


class ClaimsBeforeVerifying(Shop):
    def hook(self):
        with self.transaction() as db:
            new = super().claim(db, self.unverified())
        event = self.verified()
        if new:
            self.handle(event)
        return "", 204

    def claim(self, db, event):
        return True


class DropsAnEarlyRefund(Shop):
    def act(self, db, checkout, amount):
        super().act(db, checkout, max(amount, -self.balance(db)))


class ClaimsWhatItRefuses(RefusesAnEarlyRefund):
    def claim(self, db, event):
        new = super().claim(db, event)
        db.commit()
        return new


class KeepsTheLastStatus(Shop):
    query = "SELECT * FROM checkouts"

    def act(self, db, checkout, amount):
        row = checkout, "paid" if amount > 0 else "refunded", time.time()
        db.execute("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)", row)
