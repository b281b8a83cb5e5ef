"""Each limit refuses, leaves a row, and lets genuine deliveries in. Memory is capped throughout."""

import base64
import gzip
import json
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import (
    OTHER_SECRET,
    begin,
    claims,
    notification,
    post,
    run,
    sign,
    status_from,
    stored,
    token,
    until,
)

MEMORY = 600 * 2**20


@pytest.fixture
def limited(serve):
    def start(**limits):
        lines = (f'{name} = "{value}"' for name, value in limits.items())
        Path("hookwell.toml").write_text("\n".join(["[limits]", *lines]))
        cap = resource.RLIMIT_DATA, (MEMORY, MEMORY)
        return serve(preexec_fn=lambda: resource.setrlimit(*cap))

    return start


@pytest.mark.parametrize("chunked", [False, True])
def test_one_byte_over_the_body_limit(limited, data, chunked):
    body = token()
    server = limited(body=len(body))
    assert post(server.url, iter([body]) if chunked else body).status == 200
    assert post(server.url, iter([body, b"\n"]) if chunked else body + b"\n").status == 413
    assert stored(data, "reason:too-large")


def test_an_announced_giant_is_refused_before_it_is_sent(limited):
    assert status_from(begin(limited().url, b"", length=32 * 2**20 + 1)) == 413


def test_a_gzip_bomb(limited, data):
    bomb = gzip.compress(bytes(2**24)) * 256
    server = limited()
    assert post(server.url, bomb, {"Content-Encoding": "gzip"}).status == 413
    assert "inflates past the limit of 32 MiB" in run("show", stored(data)[0].id).stdout


@pytest.mark.parametrize(("depth", "status"), [(99, 200), (100, 413), (1_000_000, 413)])
def test_deep_json(limited, depth, status):
    payload = json.dumps(claims(deep="HERE")).replace('"HERE"', "[" * depth + "]" * depth)
    assert post(limited().url, sign(payload)).status == status


@pytest.mark.parametrize("order", ["\u0301\u0316", "\u0316\u0301"])
def test_a_long_run_of_combining_marks(limited, order):
    """Normalised in one piece, this would take hours."""
    marks = "a" + order[0] * 1_000_000 + order[1] * 1_000_000
    assert post(limited().url, f'["{marks}"]'.encode()).status == 401


def test_a_deeply_nested_token_header(limited):
    header = b'{"alg":' + b"[" * 600 + b"]" * 600 + b"}"
    body = base64.urlsafe_b64encode(header).rstrip(b"=") + b".e30."
    assert post(limited().url, body).body == b"wrong-algorithm\n"


def test_json_that_outgrows_memory_takes_down_only_its_own_request(limited, data):
    server = limited()
    assert post(server.url, b"[" + b"[]," * 10_000_000 + b"0]").body == b"not-checked\n"
    assert "whole" not in run("replay", "reason:not-checked").stdout
    assert post(server.url, token(notification(text="x" * 100_000))).status == 200


@pytest.mark.parametrize(
    "headers", [b"X: " + b"a" * 70_000 + b"\r\n", b"X: a\r\n" * 300], ids=["long", "many"]
)
def test_oversized_headers(limited, data, headers):
    assert status_from(begin(limited().url, b"x", extra=headers)) == 400
    assert until(lambda: stored(data, "reason:too-large"))


def test_a_body_that_never_ends(limited, data):
    assert status_from(begin(limited(read_time="50ms").url, b"start", length=100)) == 408
    assert stored(data, "reason:incomplete")


def test_bytes_in_flight(limited, data):
    server = limited(in_flight="1MB")
    senders = [begin(server.url, bytes(600_000), length=700_000) for _ in range(2)]
    until(lambda: stored(data, "status:503 reason:too-large"))
    assert post(server.url, token()).status == 200
    for sender in senders:
        sender.close()
    until(lambda: stored(data, "reason:incomplete"))
    assert post(server.url, token(notification(text="x" * 600_000))).status == 200


def test_junk_makes_room_and_what_may_be_recovered_goes_last(limited, data):
    server = limited(unverified="20kB")
    post(server.url, token("before", OTHER_SECRET))
    assert {post(server.url, b"junk %d" % n).status for n in range(50)} == {401}
    post(server.url, token("after", OTHER_SECRET))
    assert post(server.url, token("genuine")).status == 200
    server.await_text("the oldest rejected ones make room")

    junk = [event.payload for event in stored(data, "sender:unknown")]
    assert (junk[-1], 5 < len(junk) < 20) == ("junk 49", True)
    run("secret", "set", input=OTHER_SECRET)
    assert [event.id for event in stored(data, "state:recovered")] == ["before", "after"]


def test_junk_never_takes_the_place_of_what_may_be_recovered(limited, data):
    server = limited(unverified="10kB")
    for number in range(20):
        post(server.url, token(f"n{number}", OTHER_SECRET))
    kept = [event.id for event in stored(data)]
    assert post(server.url, b"junk" * 1000).status == 401
    server.await_text("some are not stored")
    assert ([event.id for event in stored(data)], kept[-1]) == (kept, "n19")


def test_an_unverified_request_that_cannot_be_stored_gets_no_2xx(serve, data):
    Path("hookwell.toml").write_text('accept_unverified = true\n[limits]\nunverified = "10kB"')
    server = serve()
    statuses = [post(server.url, b"note").status for _ in range(20)]
    assert (statuses[-1], statuses.count(200)) == (503, len(stored(data)))


def test_accepted_requests_leave_room_for_what_a_secret_could_recover(serve, data):
    open_sender = '[senders.open]\npath = "/open"\nverify = "none"\n'
    Path("hookwell.toml").write_text(open_sender + '[limits]\nunverified = "50kB"')
    server = serve()
    assert [post(f"{server.url}/open", b"note").status for _ in range(50)][-1] == 503
    assert post(server.url, token("early", OTHER_SECRET)).status == 401
    run("secret", "set", input=OTHER_SECRET)
    assert [event.id for event in stored(data, "state:recovered")] == ["early"]


def test_huge_bodies_take_turns_in_memory_and_are_forwarded(serve, data, app):
    cap = resource.RLIMIT_DATA, (512 * 2**20, 512 * 2**20)
    server = serve("--forward", app.url, preexec_fn=lambda: resource.setrlimit(*cap))
    bodies = [token(notification(f"n{n}", text="x" * 18_000_000)) for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda body: post(server.url, body).status, bodies)) == {200}
    assert sorted(request.body for request in app.wait_for(6)) == sorted(bodies)


def test_the_budget_counts_what_a_compressed_body_inflates_to(limited, data):
    server = limited(unverified="1MB")
    for _ in range(10):
        body = gzip.compress(token(notification(text="x" * 400_000), OTHER_SECRET))
        assert post(server.url, body, {"Content-Encoding": "gzip"}).status == 401
    assert len(stored(data, "reason:bad-signature")) == 2


def test_two_thousand_stalls_under_a_low_descriptor_limit(serve, data):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_000), hard))
    server = serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)))
    run("respond", "hang", "--when", "id:stall")
    senders = [begin(server.url, token(f"stall-{number}")) for number in range(2000)]
    until(lambda: server.control.status().received == 2000)

    assert post(server.url, token()).status == 200
    assert server.stop() == 0
    assert stored(data, "status:stalling") == []
    for sender in senders:
        sender.close()
