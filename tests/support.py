"""Factories and helpers. Tokens are made with PyJWT directly, never with Hookwell's signer."""

import http.client
import json
import socket
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import jwt
from jwt.utils import base64url_encode, force_bytes

from hookwell.config.directory import Directory
from hookwell.control.client import Control
from hookwell.filters import Filter
from hookwell.store.reader import Reader

SECRET = "the-secret-that-tests-share-0123456789abcdef"
OTHER_SECRET = "another-secret-altogether-0123456789abcdef"
HOOKWELL = str(Path(sys.executable).with_name("hookwell"))
PATIENCE = 30


def notification(id=None, event="thing.happened", **data):
    return {
        "id": id or str(uuid.uuid4()),
        "message": "Something happened",
        "resource_id": "resource-1",
        "resource_type": "asset_task",
        "namespace": "ingestion",
        "data": {"event": event, **data} if event else data,
    }


def claims(content=None, **changes):
    """A change to None leaves that claim out."""
    now = int(time.time())
    standard = {"sub": "sub-1", "iss": "epoch-fm-api", "iat": now, "exp": now + 300}
    merged = {"notification": content or notification()} | standard | changes
    return {name: value for name, value in merged.items() if value is not None}


def jwk(secret, algorithm="HS256"):
    """PyJWT deprecates bare keys."""
    return jwt.PyJWK(
        {"kty": "oct", "alg": algorithm, "k": base64url_encode(force_bytes(secret)).decode()}
    )


def sign(payload, secret=SECRET, algorithm="HS256"):
    """A token whose payload is exactly this text."""
    return (
        jwt.PyJWS().encode(payload.encode(), secret and jwk(secret, algorithm), algorithm).encode()
    )


def token(content=None, secret=SECRET, **changes):
    """`content` is a notification, or the id of one."""
    content = notification(content) if isinstance(content, str) else content
    return sign(json.dumps(claims(content, **changes), separators=(",", ":")), secret)


def token_with_data(text, id="exact"):
    """A token whose `data` is this JSON text, to the letter."""
    content = notification(id) | {"data": "DATA"}
    return sign(json.dumps(claims(content)).replace('"DATA"', text))


def verify(body, secret=SECRET):
    return jwt.decode(body, jwk(secret), ["HS256"], issuer="epoch-fm-api")


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def post(url, body=b"", headers=(), method="POST", timeout=PATIENCE):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    try:
        target = url.partition(parts.netloc)[2] or "/"
        connection.request(method, target, body, dict(headers))
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()


def connect(url):
    parts = urlsplit(url)
    return socket.create_connection((parts.hostname, parts.port), timeout=PATIENCE)


def begin(url, body, length=None, extra=b""):
    """An open socket on which a request has been sent."""
    sender = connect(url)
    head = b"POST / HTTP/1.1\r\nHost: x\r\n%bContent-Length: %d\r\n\r\n"
    sender.sendall(head % (extra, length or len(body)) + body)
    return sender


def status_from(sender):
    with sender, sender.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def until(condition):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value


def stored(path, filter=""):
    with Reader(Directory(path)) as reader:
        return [event for page in reader.stream(Filter(filter)) for event in page]


class Received(NamedTuple):
    target: str
    headers: http.client.HTTPMessage
    body: bytes


class App:
    """The user's app. It holds its port from the start, and refuses connections until `start`."""

    def __init__(self, host="127.0.0.1"):
        self.received = []
        self.answer = lambda request: (200, {}, b"thanks")
        self.gate = threading.Event()
        self.gate.set()
        app = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                app.received.append(request := Received(self.path, self.headers, body))
                app.gate.wait(PATIENCE)
                if answer := app.answer(request):
                    status, headers, body = answer
                    self.send_response(status)
                    for name, value in (headers | {"Content-Length": len(body)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            do_GET = do_OPTIONS = do_POST  # noqa: N815

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
            request_queue_size = 128

            def handle_error(self, *_):
                pass

        self._new_server = lambda port: Server((host, port), Handler, bind_and_activate=False)
        self._server = self._new_server(0)
        self._server.server_bind()
        self._port = self._server.server_address[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._port}"
        self.started = False

    def start(self, tls=None):
        self._server.server_activate()
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.started = True
        return self

    def go_down(self):
        """Refuse connections again, and keep the port."""
        self.stop()
        self._server = self._new_server(self._port)
        self._server.server_bind()

    def stop(self):
        self.gate.set()
        if self.started:
            self._server.shutdown()
        self._server.server_close()
        self.started = False

    def notifications(self, secret=SECRET):
        return [verify(request.body, secret)["notification"] for request in self.received]

    def ids(self, secret=SECRET):
        return [content["id"] for content in self.notifications(secret)]

    def wait_for(self, count):
        until(lambda: len(self.received) >= count)
        return self.received


def run(*words, input=None, **options):
    """The installed command, in a process of its own."""
    text = not isinstance(input, bytes)
    options = {"capture_output": True, "text": text, "timeout": 2 * PATIENCE} | options
    result = subprocess.run(
        [HOOKWELL, *map(str, words)], input=input or "" if text else input, **options
    )
    assert "Traceback" not in str(result.stderr)
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Process:
    """A server's process, started with `--port 0 --json`. Its output goes to a file."""

    def __init__(self, *words, log, **options):
        self.log = log
        with log.open("wb") as output:
            command = [HOOKWELL, *map(str, words), "--port", "0", "--json"]
            self.popen = subprocess.Popen(
                command, stdout=output, stderr=subprocess.STDOUT, **options
            )
        until(lambda: b"\n" in log.read_bytes() or self.popen.poll() is not None)
        assert self.popen.poll() is None, log.read_text()
        self.addresses = self.records()[0]
        self.url = self.addresses["url"]

    @property
    def control(self):
        return Control.find(Directory(Path(self.addresses["dir"])))

    def records(self, kind=None):
        lines = self.log.read_text().rpartition("\n")[0].splitlines()
        records = [json.loads(line) for line in lines if line.startswith("{")]
        return [record for record in records if kind in (None, record["type"])]

    def await_text(self, text):
        until(lambda: text in self.log.read_text())

    def stop(self):
        self.popen.terminate()
        return self.popen.wait(PATIENCE)

    def kill(self):
        self.popen.kill()
        self.popen.wait()
