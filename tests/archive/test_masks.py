import base64
import json

import pytest

from tests.deliveries import github
from tests.support import SECRET, json_lines, post, run, stored, token, until

HIDDEN = {"X-Gitlab-Token": "h1", "X-Auth-Token": "h2", "Api_Key": "h3", "X-Odd": "Bearer h4"}
HIDDEN |= {"X-Hmac-Key": "h7", "X-Signature-Secret": "h8", "X-Apikeys": "h9", "verif-hash": "h0"}
HIDDEN = {name: f"{value}-hunter" for name, value in HIDDEN.items()}
SHOWN = {"Idempotency-Key": "shown-1", "X-Request-Id": "shown-2", "X-Token-Id": "shown-3"}


def decoded(ndjson):
    heads = (attempt["head"] for event in json_lines(ndjson) for attempt in event["history"])
    return ndjson + "".join(base64.b64decode(head).decode() for head in heads)


@pytest.mark.parametrize(
    "command",
    ["export", "export --format har", "export --format curl", "show n", "show n --json"],
)
def test_credentials_are_masked_and_signatures_and_ids_are_not(receiver, app, command):
    app.answer = lambda request: (
        200,
        {"Set-Cookie": "s=h5-hunter"},
        f"{request.target} {request.headers}".encode(),
    )
    receiver.forward(app.url)
    github(
        receiver.url + "/?token=h6;hunter&api_key2=a-hunter&page=shown-4",
        "n",
        headers=HIDDEN | SHOWN,
    )
    receiver.wait("app:ok")

    def output(*more):
        text = run(*command.split(), "--dir", receiver.directory, *more).stdout
        return decoded(text) if command == "export" else text

    masked = output()
    assert "hunter" not in masked
    signature = app.received[0].headers["X-Hub-Signature-256"]
    assert all(text in masked for text in (*SHOWN.values(), "shown-4", signature))
    assert all(value in output("--unmasked") for value in HIDDEN.values())


def test_the_apps_own_credentials_reach_only_the_app(serve, app, data):
    app.answer = lambda request: (200, {}, f"{request.target} {request.headers} a-hunter".encode())
    url = app.url.replace("//", "//me:a-hunter@") + "/hook?key=b-hunter"
    server = serve("--forward", url, "--forward-header", "X-Api-Key: c-hunter")
    post(server.url, token("n"))
    until(lambda: stored(data, "app:ok"))
    commands = "forward", "replay id:n", "show n --json --unmasked", "export --unmasked"
    output = "".join(run(*command.split()).stdout for command in commands)
    server.stop()

    request, pair = app.received[1], base64.b64encode(b"me:a-hunter").decode()
    assert (request.target, request.headers["X-Api-Key"]) == ("/hook?key=b-hunter", "c-hunter")
    assert request.headers["Authorization"] == f"Basic {pair}"
    everything = (output + server.log.read_text()).encode() + (data / "hookwell.db").read_bytes()
    assert [text for text in ("hunter", pair, SECRET) if text.encode() in everything] == []


@pytest.mark.parametrize("body", [token(), b"junk"], ids=["accepted", "rejected"])
def test_har_has_the_answer_that_was_sent(receiver, body):
    sent = post(receiver.url, body)
    har = json.loads(run("export", "--format", "har", "--dir", receiver.directory).stdout)
    response = har["log"]["entries"][0]["response"]
    headers = {header["name"]: header["value"] for header in response["headers"]}
    assert response["content"]["text"] == sent.body.decode()
    assert headers == {n: v for n, v in sent.headers.items() if n not in ("Date", "Server")}
