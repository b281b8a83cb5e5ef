import gzip
import json
from pathlib import Path

import pytest

from tests.deliveries import mac
from tests.support import OTHER_SECRET, SECRET, post, run, stored, token


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    monkeypatch.setenv("HOOKWELL_SECRET_GITHUB", SECRET)


def entry(id, body, content, status=200, **headers):
    signed = {"x-github-delivery": id, "x-github-event": "push"} | headers
    signed["x-hub-signature-256"] = "sha256=" + mac(SECRET, body).hex()
    return {
        "startedDateTime": "2026-05-01T10:00:00.120+02:00",
        "time": -1,
        "request": {
            "method": "POST",
            "url": "https://hooks.example/in?a=é",
            "httpVersion": "h2",
            "headers": [{"name": n.replace("_", "-"), "value": v} for n, v in signed.items()],
            "bodySize": len(body),
            "postData": content,
        },
        "response": {"status": status, "headers": [], "content": {"size": 0}},
    }


def import_har(*entries):
    text = json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=2)
    Path("in.har").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    return run("import", "in.har")


def test_bodies_verify_however_their_writer_spelled_them(data):
    utf8, form = '{"a": "é"}'.encode(), {"mimeType": "application/x-www-form-urlencoded"}
    entries = [
        entry("browser", utf8, {"text": utf8.decode()}, **{":authority": "hooks.example"}),
        entry("latin", utf8, {"text": utf8.decode("latin-1")}, content_length=str(len(utf8))),
        entry(
            "inflated",
            utf8,
            {"text": utf8.decode("latin-1")},
            content_encoding="gzip",
            content_length="35",
        ),
        entry("params", b"a=1+2", form | {"params": [{"name": "a", "value": "1 2"}]}),
        entry("retried", utf8, {"text": utf8.decode()}, status=0),
        entry("retried", utf8, {"text": utf8.decode()}),
    ]
    assert "Imported 5 events" in import_har(*entries).stdout
    assert {(event.state, event.path) for event in stored(data)} == {("accepted", "/in")}
    assert [event.id for event in stored(data, "header.host:hooks.example attempts:2")] == [
        "retried"
    ]
    assert "Imported 0 events" in import_har(*entries).stdout


def test_a_body_that_the_writer_lost_is_not_blamed_on_the_secret(data):
    latin, genuine = '"é"'.encode("latin-1"), '"\ufffd"'.encode()
    zipped = gzip.compress(b"{}")
    import_har(
        entry("left out", b"{}", None),
        entry("replaced", latin, {"text": latin.decode(errors="replace")}),
        entry("zipped", zipped, {"text": zipped.decode(errors="replace")}, content_encoding="gzip"),
        entry("genuine", genuine, {"text": genuine.decode()}),
    )
    assert [event.reason for event in stored(data)] == ["incomplete"] * 3 + [None]


def test_our_own_comes_back_as_it_was(receiver, data):
    receiver.respond("500,200", when="id:retried")
    for body in (token("retried"), token("retried"), token("forged", OTHER_SECRET), b"\xff\0"):
        post(receiver.url, body)
    post(receiver.url, gzip.compress(token("zipped")), {"Content-Encoding": "gzip"})
    har = run("export", "--format", "har", "--dir", receiver.directory).stdout
    run("import", "-", input=har)
    assert stored(data) == receiver.events()
    assert "Imported 0" in run("import", "-", "--dir", receiver.directory, input=har).stdout


def test_a_broken_file_names_the_entry():
    broken = entry("n", b"", None) | {"startedDateTime": "yesterday"}
    result = import_har(entry("n", b"", None), broken)
    assert (result.returncode, "entry 2" in result.stderr) == (2, True)
