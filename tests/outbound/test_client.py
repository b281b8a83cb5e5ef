"""Reaching apps where they really run, and naming the cause when that fails."""

import socket
import ssl

import pytest
import trustme

from hookwell.testing import Hookwell
from tests.support import SECRET, App, post, run, token, until


def problem(receiver):
    return until(lambda: receiver.queues()[0].problem)


@pytest.mark.parametrize("bound", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("name", ["localhost", "shop.localhost"])
def test_a_local_name_reaches_either_loopback_family(receiver, bound, name):
    try:
        app = App(bound).start()
    except OSError:
        pytest.skip("this machine has no IPv6")
    port = app.url.rpartition(":")[2]
    receiver.forward(f"http://{name}:{port}")
    post(receiver.url, token())
    assert app.wait_for(1)[0].headers["Host"] == f"{name}:{port}"
    app.stop()


@pytest.fixture
def secure_app(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("shop.localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    app = App().start(context)
    app.url = app.url.replace("http://127.0.0.1", "https://shop.localhost")
    yield app
    app.stop()


@pytest.mark.parametrize("fix", [["--insecure"], ["--ca-file", "ca.pem"]])
def test_a_certificate_is_checked_and_the_advice_works(receiver, secure_app, fix):
    receiver.forward(secure_app.url)
    post(receiver.url, token())
    assert f" {fix[0]}" in problem(receiver)
    assert secure_app.received == []
    result = run("forward", secure_app.url, *fix, "--dir", receiver.directory)
    assert (result.returncode, "not trusted" in result.stdout) == (0, False)
    receiver.wait("app:ok")
    assert run("replay", "app:ok", "--dir", receiver.directory).returncode == 0


def test_the_wrong_scheme_and_a_useless_ca_file_are_named(receiver, app, tmp_path):
    receiver.forward(app.url.replace("http", "https"))
    assert "use http://" in problem(receiver)
    (tmp_path / "ca.pem").write_text("not a certificate")
    result = run("forward", app.url, "--ca-file", "ca.pem", "--dir", receiver.directory)
    assert (result.returncode, "holds no certificate" in result.stderr) == (2, True)


def test_two_apps_behind_one_address_each_get_the_event(app):
    routes = [{"to": app.url, "headers": {"Host": host}} for host in ("a.test", "b.test")]
    with Hookwell(SECRET, routes=routes, forward_headers={"X-Both": "yes"}) as receiver:
        post(receiver.url, token())
        received = app.wait_for(2)
    assert sorted(request.headers.get_all("Host") for request in received) == [
        ["a.test"],
        ["b.test"],
    ]
    assert {request.headers["X-Both"] for request in received} == {"yes"}


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (b"not HTTP\r\n\r\n", "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", "in the middle of the answer"),
    ],
)
def test_a_broken_answer_is_an_error_that_says_how(receiver, answer, error):
    with socket.create_server(("127.0.0.1", 0)) as server:
        receiver.forward(f"http://127.0.0.1:{server.getsockname()[1]}")
        server.accept()[0].close()  # That was only a look at its health.
        post(receiver.url, token())
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(answer)
    assert error in receiver.forwards(receiver.wait("app:error"))[0].error
