import gzip
import http.client
import json
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookwell.store.reader import Reader
from tests.support import (
    OTHER_SECRET,
    begin,
    connect,
    notification,
    post,
    status_from,
    stored,
    token,
    until,
)


@pytest.mark.parametrize(
    "content_type",
    [
        "application/jwt",
        "text/plain",
        "application/json",
        "application/x-www-form-urlencoded",
        None,
    ],
)
def test_any_content_type_verifies(receiver, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    assert post(receiver.url, token(), headers).status == 200


@pytest.mark.parametrize("path", ["/", "/a/b?c=d", "/a%0Ab", "//double", "/status", "/events"])
def test_any_path_takes_deliveries_and_nothing_else(receiver, path):
    assert post(receiver.url + path, token()).body == b"ok\n"
    assert post(receiver.url + path, method="GET").body == b"ok\n"


@pytest.mark.parametrize("size", [10, 300_000, 3_000_000])
@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("identity", bytes)],
)
def test_a_body_is_verified_inflated_and_stored_as_it_came(receiver, encoding, encode, size):
    body = encode(token(notification(padding="x" * size + "the end")))
    assert post(receiver.url, body, {"Content-Encoding": encoding}).status == 200

    event = receiver.wait('"the end"')
    with Reader(receiver.directory) as reader:
        assert reader.exchange(event.seq)[0].body == body


def test_a_chunked_body(receiver):
    body = token()
    assert post(receiver.url, iter([body[:50], body[50:]])).status == 200


def test_a_sender_that_expects_100_continue_gets_it(receiver):
    body = token()
    sender = begin(receiver.url, b"", len(body), b"Expect: 100-continue\r\n")
    assert sender.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    sender.sendall(body)
    assert status_from(sender) == 200


def test_bad_gzip_is_the_senders_mistake(receiver):
    assert post(receiver.url, b"not gzip", {"Content-Encoding": "gzip"}).body == b"malformed\n"


def test_odd_headers_are_kept_byte_for_byte(receiver):
    odd = b"X-Latin: caf\xe9\r\nX-Long: " + b"a" * 9000 + b"\r\n" + b"x-many: 1\r\n" * 200
    assert status_from(begin(receiver.url, token(), extra=odd)) == 200
    with Reader(receiver.directory) as reader:
        assert odd in reader.head(receiver.wait().seq).head


def test_a_sender_that_does_not_wait_for_its_answer_is_still_recorded(receiver):
    for number in range(20):
        begin(receiver.url, token(f"n{number}")).close()
    until(lambda: len(receiver.events("verified:true")) == 20)


def test_a_retry_signed_afresh_is_a_duplicate(receiver):
    for extra in (1, 2):
        assert post(receiver.url, token("n1", extra=extra)).status == 200
    (event,) = receiver.events()
    assert [attempt.duplicate for attempt in receiver.attempts(event)] == [False, True]


def test_concurrent_duplicates_make_one_event(receiver):
    body = token()
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda _: post(receiver.url, body).status, range(100))) == {200}
    (event,) = receiver.events()
    assert sum(not attempt.duplicate for attempt in receiver.attempts(event)) == 1
    assert event.attempts == 100


def test_duplicates_are_known_across_a_restart(serve, data):
    for _ in range(2):
        server = serve()
        post(server.url, token("n1"))
        server.stop()
    assert [(event.id, event.attempts) for event in stored(data)] == [("n1", 2)]


def test_a_forgery_neither_claims_nor_joins_an_id(receiver):
    for secret in (OTHER_SECRET, receiver.secret, OTHER_SECRET):
        post(receiver.url, token("n1", secret))

    forged, genuine = receiver.events()
    assert (forged.state, forged.attempts) == ("rejected", 2)
    assert (genuine.state, genuine.attempts) == ("accepted", 1)
    assert not receiver.attempts(genuine)[0].duplicate


@pytest.mark.hookwell(accept_unverified=True)
def test_unverified_events_can_be_accepted_and_stay_marked(receiver):
    assert post(receiver.url, json.dumps(notification("n1"))).status == 200
    post(receiver.url, token("n1"))

    plain, genuine = receiver.events()
    assert (plain.state, plain.verified, plain.reason) == ("accepted", False, "unsigned")
    assert (plain.name, genuine.verified) == ("thing.happened", True)
    assert "UNVERIFIED" in receiver.report()


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS"])
def test_a_request_with_no_body_is_a_probe(receiver, method):
    assert post(receiver.url + "/health", method=method).status == 200
    assert receiver.events()[0].state == "probe"


def test_what_is_not_http_leaves_a_row(receiver):
    with connect(receiver.url) as sender:
        sender.sendall(b"\x16\x03\x01\x02\x00 a TLS greeting\r\n\r\n")
        assert status_from(sender) == http.client.BAD_REQUEST
    assert until(lambda: receiver.events("reason:malformed"))
