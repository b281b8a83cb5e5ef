import itertools
import json
import os
import pty
import signal
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from tests.support import HOOKWELL, PATIENCE, begin, notification, post, run, stored, token, until


def test_with_no_secret_one_is_generated_and_send_works_at_once(start, data):
    server = start("serve")
    assert server.addresses["secrets"] == {"epoch": "generated"}
    assert run("send", "checkout.paid").returncode == 0
    assert post(server.url, token()).status == 401
    assert (data / ".gitignore").read_text() == "*\n"
    private = [data, *(data / name for name in ("secrets.json", "control.json", "hookwell.db"))]
    assert [stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private] == [0] * 4


def test_send_signs_with_a_secret_that_only_the_receiver_was_given(serve, monkeypatch):
    serve()
    monkeypatch.delenv("HOOKWELL_SECRET")
    assert run("send", "checkout.paid").returncode == 0


def test_without_a_terminal_it_prints_a_safe_line_for_each_attempt(serve, data):
    with subprocess.Popen([HOOKWELL, "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().split()[-1]
        post(url, token(notification(event="[/\x1b]0;title\x07")))
        process.terminate()
        output = process.stdout.read()
    assert "epoch: from HOOKWELL_SECRET" in output
    assert "✓ 200      [/\\x1b]0;title\\x07" in output
    assert "\x1b" not in output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_everything_saved(serve, data, number):
    server = serve()
    post(server.url, token("saved"))
    with begin(server.url, b"half a body", length=1000):
        post(server.url, method="GET")
        server.popen.send_signal(number)
        assert server.popen.wait(PATIENCE) == 0
    assert [event.id for event in stored(data, "state:accepted")] == ["saved"]
    assert all(line.startswith("{") for line in server.log.read_text().splitlines())
    assert not (data / "control.json").exists()


def test_a_log_that_nobody_reads_delays_no_answer(serve):
    command = [HOOKWELL, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        url = json.loads(process.stdout.readline())["url"]
        statuses = {post(url, token(notification(text="x" * 20_000))).status for _ in range(30)}
        process.terminate()
        assert (statuses, process.wait(PATIENCE)) == ({200}, 0)


def test_a_busy_port_and_a_busy_directory_name_their_fixes(serve):
    port = serve().addresses["port"]
    busy_port, busy_directory = (
        run("serve", "--dir", "other", "--port", port),
        run("serve", "--port", 0),
    )
    assert (busy_port.returncode, "--port" in busy_port.stderr) == (1, True)
    assert (busy_directory.returncode, "hookwell tui" in busy_directory.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "code", "fix"),
    [
        (("serve", "--respond", "5oo"), 2, "Bad plan"),
        (("serve", "--relay"), 2, "--forward"),
        (("serve", "--forward", "nonsense"), 2, "http://localhost:3000"),
        (("serve", "--dir", "file/below"), 1, "--dir"),
        (("--port", "1", "serve"), 2, "after `serve`"),
        (("list", "evnt:x"), 2, "Did you mean event?"),
        (("list", "--jsn"), 2, "--json"),
        (("respond", "500"), 1, "hookwell serve"),
        (("send", "checkout.payd"), 2, "Did you mean checkout.paid?"),
        (("send", "checkout.paid"), 1, "hookwell serve"),
        (("send", "file"), 2, "file is not valid JSON"),
        (("show", "abc"), 1, "hookwell list"),
        (("tui",), 2, "terminal"),
        (("secret", "set", "--sender", "strip"), 2, "Did you mean stripe?"),
    ],
)
def test_a_mistake_gets_a_short_error_that_names_the_fix(words, code, fix):
    Path("file").write_text("not JSON")
    result = run(*words, input="x")
    assert (result.returncode, result.stdout) == (code, "")
    assert fix in result.stderr


@pytest.mark.parametrize("ending", ["q", "kill"])
def test_the_tui_and_its_receiver_start_and_end_together(data, ending):
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    directory, screen = Directory(data), bytearray()
    os.set_blocking(ours, False)

    def shows(text):
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return text in screen

    with subprocess.Popen([HOOKWELL, "--port", "0"], **terminal) as process:
        try:
            address = until(lambda: Address.published(directory))
            assert address.pid != process.pid
            run("send", "checkout.paid")
            until(lambda: shows(b"checkout.paid"))
            if ending == "q":
                os.write(ours, b"q")
                until(lambda: shows(b"Warning") or process.poll() is not None)
                assert (process.returncode, shows(b"Warning")) == (0, False)
        finally:
            process.kill()
    until(lambda: not directory.is_locked("receiver"))
    for end in (ours, theirs):
        os.close(end)


def test_the_demo_shows_retries_a_stall_a_duplicate_and_a_bad_signature(data):
    wanted = {"! 500", "stalling (hang)", "duplicate", "bad-signature"}
    with subprocess.Popen([HOOKWELL, "demo"], stdout=subprocess.PIPE, text=True) as process:
        for line in itertools.islice(process.stdout, 40):
            if not (wanted := {text for text in wanted if text not in line}):
                break
        process.terminate()
    assert not wanted
    assert not data.exists()


def test_a_misspelled_variable_is_named_without_its_value(serve):
    names = (
        "STRIPE_SECRET",
        "SECRET_GITHB",
        "FORWARD_URL",
        "SECRET_EPOCH",
        "SECRET_SLACK",
        "MY_OWN_THING",
    )
    Path(".env").write_text("".join(f"HOOKWELL_{name}=hidden\n" for name in names))
    assert [message for _, message in serve().control.status().notices] == [
        "HOOKWELL_FORWARD_URL is ignored. Did you mean HOOKWELL_FORWARD?",
        "HOOKWELL_SECRET_EPOCH is ignored. Did you mean HOOKWELL_SECRET?",
        "HOOKWELL_SECRET_GITHB is ignored. Did you mean HOOKWELL_SECRET_GITHUB?",
        "HOOKWELL_STRIPE_SECRET is ignored. Did you mean HOOKWELL_SECRET_STRIPE?",
    ]
