import asyncio
import threading

import pytest

from hookwell.testing import WaitTimeout
from tests.support import OTHER_SECRET, json_lines, notification, post, run, token


def test_a_filter_that_names_an_outcome_counts_events_that_were_not_accepted(receiver):
    receiver.respond(503)
    post(receiver.url + "/health", method="GET")
    post(receiver.url, token("failing"))
    post(receiver.url, token("forged", OTHER_SECRET))
    for filter, id in [
        ("state:failing", "failing"),
        ("status:503", "failing"),
        ("state:rejected", "forged"),
        ("reason:bad-signature", "forged"),
        ("state:probe", "GET /health"),
    ]:
        assert receiver.wait(filter, timeout=0).id == id
    for filter in ("id:failing", "status:200", "-state:rejected"):
        with pytest.raises(WaitTimeout):
            receiver.wait(filter, timeout=0)


async def test_a_new_failure_can_be_waited_for(receiver):
    receiver.respond(500)
    post(receiver.url, token("old"))
    waiting = asyncio.ensure_future(receiver.wait_async("status:500", new=True, timeout=30))
    while not waiting.done():
        await asyncio.to_thread(post, receiver.url, token())
    assert (await waiting).id != "old"


def test_a_wait_for_quiet_shows_all_that_came(receiver):
    for id in "aab":
        post(receiver.url, token(id))
    found = receiver.wait(count=1, quiet_for="50ms", timeout=0)
    assert [(event.id, event.attempts) for event in found] == [("a", 2), ("b", 1)]


def test_only_matching_attempts_break_the_quiet(receiver):
    post(receiver.url, token("quiet"))
    post(receiver.url, token("busy"))
    done = threading.Event()

    def keep_sending():
        while not done.is_set():
            post(receiver.url, token("busy"))

    (sender := threading.Thread(target=keep_sending)).start()
    try:
        assert receiver.wait("id:quiet", quiet_for=0.2).attempts == 1
        with pytest.raises(WaitTimeout, match="id:busy were still coming"):
            receiver.wait("id:busy", quiet_for=30, timeout=0.2)
    finally:
        done.set()
        sender.join()


def test_the_command_needs_a_receiver_to_hear_silence(serve):
    process = serve()
    post(process.url, token("a"))
    assert json_lines(run("wait", "--quiet-for", "50ms", "--json").stdout)[0]["id"] == "a"
    process.stop()
    result = run("wait", "--quiet-for", "50ms", "--timeout", "0")
    assert (result.returncode, "--quiet-for cannot tell" in result.stderr) == (1, True)


def test_an_attempt_has_its_own_request_and_the_gap_before_it(receiver):
    receiver.respond("500,200")
    bodies = [token(notification("a", n=n)) for n in (1, 2)]
    for body in bodies:
        post(receiver.url + "/hook?k=v", body, {"X-Try": "yes"})
    first, second = receiver.attempts(receiver.wait())
    assert (first.path, first.query, first.headers["x-try"]) == ("/hook", "k=v", "yes")
    assert [first.body, second.body] == bodies
    assert second.payload["notification"]["data"]["n"] == 2
    assert (first.gap, second.gap) == (
        None,
        pytest.approx(second.received - first.received, abs=1e-5),
    )
