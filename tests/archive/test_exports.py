import gzip
import json
import os
import subprocess
from base64 import b64decode
from pathlib import Path

import pytest

from hookwell.testing import Hookwell
from tests.support import (
    OTHER_SECRET,
    SECRET,
    begin,
    json_lines,
    notification,
    post,
    run,
    status_from,
    stored,
    token,
    token_with_data,
    until,
)

CREDENTIALS = {"Authorization": "Bearer hunter2", "Cookie": "session=hunter2"}


@pytest.fixture
def export(receiver):
    return lambda *words: run("export", "--dir", receiver.directory, *words).stdout


@pytest.fixture
def varied(receiver, app):
    receiver.respond("500,200", when="id:retried", headers={"X-A": "1"})
    for body in (token("retried"), token("retried"), token_with_data('{"n": NaN, "x": 1.10}')):
        post(receiver.url + "/in?a=1", body)
    post(receiver.url, gzip.compress(token("zipped")), {"Content-Encoding": "gzip"})
    post(receiver.url, token("forged", "f" * 40))
    post(receiver.url, b"\xff\x00")
    post(receiver.url, headers={"Host": "[zz]"}, method="GET")
    begin(receiver.url, b"cut", length=100).close()
    until(lambda: receiver.events("reason:incomplete"))
    receiver.replay("id:retried", app.url)
    receiver.control.pin(receiver.events()[0].seq, True)
    return receiver


def test_import_takes_an_export_back_whole_and_only_once(varied, export, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    Path("all.ndjson").write_text(original := export())

    assert run("import", "all.ndjson").stdout == "Imported 7 events.\n"
    assert run("import", "all.ndjson").stdout == "Imported 0 events. 7 were there already.\n"
    assert run("export").stdout == original


def test_a_recovered_event_comes_back_recovered(receiver, export, monkeypatch, data):
    post(receiver.url, token(secret=OTHER_SECRET))
    receiver.set_secret(OTHER_SECRET)
    monkeypatch.setenv("HOOKWELL_SECRET", OTHER_SECRET)
    run("import", "-", input=export())
    assert stored(data)[0].state == "recovered"


def test_an_import_believes_only_the_bytes(receiver, export, monkeypatch, data):
    post(receiver.url, token("forged", OTHER_SECRET))
    (line,) = json_lines(export())
    line |= {"state": "accepted", "verified": True, "reason": None, "name": "lie"}
    line["history"][0] |= {"status": 200, "reason": None, "recovered": True}
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    run("import", "-", input=json.dumps(line))
    assert [(event.state, event.name) for event in stored(data)] == [("rejected", "thing.happened")]


@pytest.mark.parametrize("secret_at_first", [SECRET, OTHER_SECRET])
def test_an_import_keeps_its_history_and_is_not_forwarded(receiver, export, app, secret_at_first):
    post(receiver.url, token("imported"))
    receiver.replay("id:imported")
    with Hookwell(secret_at_first, forward=app.url) as other:
        for _ in range(2):
            run("import", "-", "--dir", other.directory, input=export())
            post(receiver.url, token("imported"))
        other.set_secret(SECRET)
        post(other.url, token("live"))
        other.wait("id:live app:ok")
        assert len(other.forwards(other.wait("id:imported"))) == 1
    assert app.ids() == ["live"]


def test_an_import_file_as_people_save_it(receiver, export, data):
    post(receiver.url, token())
    Path("saved").write_bytes(
        b"\xef\xbb\xbf\r\n  " + export().encode().replace(b"\n", b" \r\n\r\n")
    )
    assert run("import", "saved").returncode == 0
    assert len(stored(data)) == 1


def test_a_bad_line_is_named(receiver, export):
    post(receiver.url, token())
    result = run("import", "-", input=export() + "{}\n")
    assert (result.returncode, "line 2" in result.stderr) == (2, True)


@pytest.mark.parametrize("format", ["har", "curl", "ndjson"])
def test_credentials_are_masked_unless_asked_for(receiver, export, format):
    post(receiver.url, token(), CREDENTIALS)

    def readable(*words):
        text = export("--format", format, *words)
        return (
            b64decode(json.loads(text)["history"][0]["head"]).decode()
            if format == "ndjson"
            else text
        )

    assert "hunter2" not in readable()
    assert readable("--unmasked").count("hunter2") == 2


def test_har_has_an_entry_for_each_attempt(varied, export):
    log = json.loads(export("--format", "har"))["log"]
    first = log["entries"][0]
    assert (log["version"], len(log["entries"])) == ("1.2", 8)
    assert (first["request"]["url"], first["response"]["status"]) == (varied.url + "/in?a=1", 500)
    assert first["request"]["postData"]["text"].startswith("eyJ")


@pytest.mark.parametrize(
    "body",
    [b"@file '$(touch pwned)' \\n", b"\x00\xff\r\nEND_OF_BODY\n\n", b"x" * 300_000 + b"end"],
    ids=["shell", "binary", "large"],
)
def test_curl_reproduces_the_exact_bytes(receiver, export, app, body):
    odd = b"X-Odd: '\"; touch pwned; caf\xe9 `id`\r\nX-Empty: \r\n"
    status_from(begin(receiver.url, body, extra=odd))
    Path("again.sh").write_text(export("--format", "curl", "--to", app.url))
    subprocess.run(
        ["sh", "again.sh"], check=True, capture_output=True, env={"PATH": os.environ["PATH"]}
    )

    (request,) = app.received
    assert request.body == body
    assert request.headers["X-Odd"] == "'\"; touch pwned; café `id`"
    assert set(request.headers) == {"Host", "X-Odd", "X-Empty", "Content-Length"}
    assert not Path("pwned").exists()


def test_a_saved_sample_can_be_sent(receiver, export):
    post(receiver.url, token(content := notification("a", text="é")))
    Path("mine.json").write_text(export("id:a", "--format", "sample"))
    assert json.loads(Path("mine.json").read_text()) == content
    run("send", "mine.json", "--dir", receiver.directory)
    assert receiver.wait().attempts == 2


def test_a_file_name_is_not_taken_for_a_filter():
    result = run("export", "events.ndjson")
    assert (result.returncode, "add > before" in result.stderr) == (2, True)
