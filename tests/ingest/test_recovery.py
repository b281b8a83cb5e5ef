import hmac
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from hookwell.errors import UsageError
from hookwell.filters import EVERYTHING
from hookwell.senders.keyring import Secret
from hookwell.store.reader import Reader
from tests.support import OTHER_SECRET, SECRET, post, run, stored, token, until

NEW = "the-secret-after-the-rotation-0123456789"


def test_a_rotation_loses_nothing(receiver):
    for _ in range(4):
        assert post(receiver.url, token("n1", NEW)).status == 401

    assert receiver.set_secret(NEW) == 1
    (event,) = receiver.events()
    assert (event.state, event.verified, event.reason, event.attempts) == (
        "recovered",
        True,
        None,
        4,
    )
    assert post(receiver.url, token(secret=NEW)).status == 200
    assert post(receiver.url, token(secret=SECRET)).body == b"old-secret\n"


def test_a_forgery_in_the_same_row_stays_rejected(receiver):
    post(receiver.url, token("n1", NEW, note="genuine"))
    post(receiver.url, token("n1", OTHER_SECRET, note="forged"))
    receiver.set_secret(NEW)

    found = {event.payload["note"]: (event.state, event.attempts) for event in receiver.events()}
    assert found == {"genuine": ("recovered", 1), "forged": ("rejected", 1)}
    with Reader(receiver.directory) as reader:
        assert reader.count(EVERYTHING) == 2


def test_a_recovered_attempt_joins_its_accepted_event(receiver):
    post(receiver.url, token("n1"))
    post(receiver.url, token("n1", NEW))
    receiver.set_secret(NEW)
    assert [(event.state, event.attempts) for event in receiver.events()] == [("accepted", 2)]


def test_expiry_is_judged_as_of_the_arrival(receiver):
    expires = time.time() - 4  # Within the leeway on arrival, and past it soon after.
    post(receiver.url, token("in time", NEW, exp=expires))
    post(receiver.url, token("late", NEW, exp=expires - 60))
    until(lambda: time.time() > expires + 5)
    receiver.set_secret(NEW)
    assert [(e.state, e.reason) for e in receiver.events()] == [
        ("recovered", None),
        ("rejected", "expired"),
    ]


def test_entering_a_secret_twice_at_once_recovers_once(receiver):
    for _ in range(50):
        post(receiver.url, token(secret=NEW))
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(receiver.set_secret, [NEW, NEW])) == 50


def test_a_pin_survives_recovery(receiver):
    post(receiver.url, token("n1", NEW))
    receiver.control.pin(receiver.events()[0].seq, True)
    receiver.set_secret(NEW)
    assert receiver.wait().pinned


@pytest.mark.parametrize(
    "secret", ["", " \n", "two\nlines", "ssh-rsa AAAAB3NzaC1yc2E", '{"kty": "oct", "k": "AA"}']
)
def test_an_unusable_secret_is_refused_and_the_old_one_stays(receiver, secret):
    with pytest.raises(UsageError, match="cannot be used"):
        receiver.set_secret(secret)
    assert post(receiver.url, token()).status == 200


def test_secret_set_works_with_the_receiver_stopped(start, data):
    server = start("serve")
    assert post(server.url, token(secret=NEW)).status == 401
    server.stop()

    result = run("secret", "set", input=f"\ufeff {NEW}\r\n")
    assert result.stdout == "The secret is set. Recovered 1 event.\n"
    assert stored(data)[0].state == "recovered"
    assert post(start("serve").url, token(secret=NEW)).status == 200


def test_secret_set_overrules_the_variable_and_says_for_how_long(serve, data):
    server = serve()
    assert server.addresses["secrets"] == {"epoch": "HOOKWELL_SECRET"}
    result = run("secret", "set", input=NEW)

    assert "HOOKWELL_SECRET will override it at the next start" in result.stderr
    assert post(server.url, token(secret=NEW)).status == 200
    assert post(server.url, token()).body == b"old-secret\n"
    assert SECRET not in (data / "secrets.json").read_text()


def test_a_new_secret_in_the_environment_recovers_at_start(serve, monkeypatch, data):
    server = serve()
    post(server.url, token(secret=NEW))
    server.stop()
    monkeypatch.setenv("HOOKWELL_SECRET", NEW)
    serve()
    assert until(lambda: stored(data, "state:recovered"))


def test_describing_a_sender_recovers_what_it_sent_before(serve, data):
    server, body = serve(), b'{"id": "early"}'
    post(server.url, body, {"X-Acme": hmac.digest(NEW.encode(), body, "sha256").hex()})
    Path("hookwell.toml").write_text('[senders.acme]\nheader = "X-Acme"\nid = "body:id"')
    server.await_text("Applied")
    run("secret", "set", "--sender", "acme", input=NEW)
    assert [(e.sender, e.id, e.state) for e in stored(data)] == [("acme", "early", "recovered")]


def test_a_challenge_that_came_too_early_is_not_recovered(serve, data):
    server = serve()
    post(server.url, "{}", {"webhook-challenge": "x"})
    assert server.control.enter_secret(Secret("whsec_c2VjcmV0"), "standard").recovered == 0
    assert stored(data)[0].reason == "bad-signature"


def test_a_recovery_that_fails_at_start_says_so(serve, monkeypatch, data):
    server = serve()
    post(server.url, token(secret=NEW))
    server.stop()
    monkeypatch.setenv("HOOKWELL_SECRET", NEW)
    with closing(sqlite3.connect(data / "hookwell.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        serve().await_text("could not be verified again")
    assert stored(data)[0].state == "rejected"
