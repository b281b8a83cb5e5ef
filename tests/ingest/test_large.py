"""A large body is verified in another process, and much can happen meanwhile."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from hookwell.senders.keyring import Secret
from tests.support import OTHER_SECRET, begin, notification, post, status_from, stored, token, until

pytestmark = pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it looks at /proc")


def large(id, **options):
    return token(notification(id, text="x" * 100_000), **options)


@contextmanager
def being_verified(server, body):
    """An open socket whose request the receiver has handed to a worker that is held still."""
    post(server.url, large("warm-up"))
    pid = server.popen.pid
    (worker,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def written():
        return int(Path(f"/proc/{pid}/io").read_text().split()[3])

    os.kill(int(worker), signal.SIGSTOP)
    try:
        before, sender = written(), begin(server.url, body)
        until(lambda: written() - before > 50_000)
        yield sender
    finally:
        os.kill(int(worker), signal.SIGCONT)


def test_a_secret_that_changes_meanwhile_gives_the_verdict(serve):
    server = serve("--quiet")
    with being_verified(server, large("n", secret=OTHER_SECRET)) as sender:
        server.control.enter_secret(Secret(OTHER_SECRET), "epoch")
    assert status_from(sender) == 200


def test_it_is_kept_though_its_sender_hangs_up_meanwhile(serve, data):
    server = serve("--quiet")
    with being_verified(server, large("n")) as sender:
        sender.shutdown(1)
        assert sender.recv(1) == b""  # The receiver has noticed.
        sender.close()
    assert until(lambda: stored(data, "id:n status:timeout"))[0].verified
