"""The ready-made answer must be the one that aiohttp would give."""

import re
from email.utils import parsedate_to_datetime

import pytest

from tests.support import connect, post, token


def test_it_differs_from_aiohttps_own_only_in_keeping_the_connection(receiver):
    ours = post(receiver.url, token())
    theirs = post(receiver.url, token(), {"Connection": "close"})
    ours_headers, their_headers = dict(ours.headers), dict(theirs.headers)
    dates = [parsedate_to_datetime(one.pop("Date")) for one in (ours_headers, their_headers)]

    assert (ours.status, ours.body) == (theirs.status, theirs.body)
    assert ours_headers | {"Connection": "close"} == their_headers
    assert 0 <= (dates[1] - dates[0]).total_seconds() < 600


@pytest.mark.parametrize("last", [b"HTTP/1.0", b"HTTP/1.1\r\nConnection: close"])
def test_requests_on_one_connection_each_get_their_own_answer(receiver, last):
    lines = [b"GET / HTTP/1.1", b"HEAD / HTTP/1.1", b"GET / HTTP/1.1", b"GET / " + last]
    with connect(receiver.url) as sender, sender.makefile("rb") as answers:
        sender.sendall(b"".join(line + b"\r\nHost: x\r\n\r\n" for line in lines))
        bodies = re.split(rb"(?s)HTTP/1\.[01] 200 OK\r\n.*?\r\n\r\n", answers.read())
    assert bodies == [b"", b"ok\n", b"", b"ok\n", b"ok\n"]
