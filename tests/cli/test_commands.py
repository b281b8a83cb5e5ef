import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hookwell.http_messages import is_success
from hookwell.senders.catalog import built_in
from hookwell.senders.samples import catalog
from tests.support import (
    HOOKWELL,
    OTHER_SECRET,
    json_lines,
    notification,
    post,
    run,
    token,
    token_with_data,
    until,
)


@pytest.fixture(autouse=True)
def _at_the_receiver(receiver, monkeypatch):
    monkeypatch.setenv("HOOKWELL_DIR", str(receiver.directory))


def test_every_sample_is_listed_and_verifies(receiver):
    assert run("samples").stdout.split() == list(catalog())
    # What is verified by a certificate, only its sender can sign.
    ours = [
        n
        for n, p in catalog().items()
        if built_in()[p.parent.name].definition.verify != "certificate"
    ]
    assert [name for name in ours if not is_success(receiver.send(name).status)] == []
    assert len(receiver.events("state:accepted")) == len(ours)


def test_send_retries_with_backoff_and_a_line_for_each_attempt(receiver):
    receiver.respond(503)
    result = run("send", "checkout.paid", "--time-scale", 0.01, "--json")
    tries = json_lines(result.stdout)
    assert result.returncode == 1
    assert [(t["status"], t["wait"]) for t in tries] == [
        (503, 0.01),
        (503, 0.02),
        (503, 0.04),
        (503, None),
    ]


def test_a_shortened_wait_says_so(receiver):
    receiver.respond("500,200")
    assert "(shortened from 5 s)" in run("send", "standard/invoice.paid", "--time-scale", 0).stdout


def test_a_sample_gets_a_fresh_id_and_a_file_keeps_its_own(receiver):
    Path("mine.json").write_bytes(
        b"\xef\xbb\xbf"
        + json.dumps(notification("mine"), indent=1).encode().replace(b"\n", b"\r\n")
    )
    for what in ("checkout.paid", "checkout.paid", "mine.json", "mine.json"):
        run("send", what)
    assert [event.attempts for event in receiver.events()] == [1, 1, 2]


def test_set_changes_values(receiver):
    changes = ["--set", "data.x.y=1.50", "--set", "message=hi there", "--subscription", "s9"]
    run("send", "checkout.paid", *changes)
    assert receiver.wait("data.x.y:1.50 subscription:s9").message == "hi there"


def test_list_json_has_the_promised_fields_with_exact_and_parsable_values(receiver):
    post(receiver.url, token_with_data('{\n"x": 0.10000000000000000001, "n": NaN, "h": "\\ud800"}'))
    output = run("list", "--json").stdout
    event = json.loads(output, parse_constant=pytest.fail)
    assert {"id", "name", "sender", "state", "attempts", "reason", "payload"} <= event.keys()
    assert "0.10000000000000000001" in output


def test_list_takes_a_minus_term_and_a_limit(receiver):
    for id in "abc":
        post(receiver.url, token(id))
    assert [e["id"] for e in json_lines(run("list", "-id:b", "--json").stdout)] == ["a", "c"]
    assert [e["id"] for e in json_lines(run("list", "-n", 2, "--json").stdout)] == ["b", "c"]


def test_a_negated_term_that_starts_like_a_short_option(receiver):
    post(receiver.url, token())
    assert len(run("list", "-namespace:other", "-hello", "-n5").stdout.splitlines()) == 1


def test_a_whole_id_means_only_that_event(receiver):
    for id in ("evt-1", "evt-10"):
        post(receiver.url, token(id))
    assert (len(receiver.events("id:evt")), len(receiver.events("id:evt-1*"))) == (2, 2)
    assert run("clear", "id:evt-1", "-y").stdout == "Deleted 1 event.\n"


def test_show_asks_whose_event_is_meant(receiver):
    for sample in ("checkout.paid", "github/push"):
        receiver.send(sample, id="same")
    assert "--sender" in run("show", "same").stderr
    assert run("show", "same", "--sender", "github").stdout.startswith("push")


def test_a_file_is_sent_byte_for_byte_where_the_body_is_what_is_signed(app):
    Path("mine.json").write_text(text := '{ "a": 1.0 }\n')
    run("send", "mine.json", "--sender", "github", "--to", app.url)
    assert (app.received[0].body, app.received[0].headers["X-GitHub-Event"]) == (
        text.encode(),
        "unnamed",
    )


def test_show_prints_a_large_payload_to_its_end_and_no_control_character(receiver):
    body = token(notification("abc", "\x1b[2J", text="\x9b" + "x" * 200_000 + "the end"))
    post(receiver.url, body)
    shown = run("show", "ab").stdout
    assert "the end" in shown
    assert not set(shown) & set("\x1b\x9b")
    assert run("show", "ab", "--raw", input=b"").stdout == body


def test_show_prefers_the_genuine_event_and_refuses_to_guess(receiver):
    for body in (token("a1", OTHER_SECRET), token("a1"), token("a2")):
        post(receiver.url, body)
    assert json.loads(run("show", "a1", "--json").stdout)["verified"]
    assert "Several ids" in run("show", "a").stderr


def test_tail_follows_a_filter(receiver):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([HOOKWELL, "tail", "id:b", "--json"], **pipes) as tail:
        assert "Following" in tail.stderr.readline()
        for id in "ab":
            post(receiver.url, token(id))
        line = tail.stdout.readline()
        tail.terminate()
    assert json.loads(line)["id"] == "b"


def test_wait_counts_what_is_stored_unless_told_otherwise(receiver):
    post(receiver.url, token("a"))
    assert json.loads(run("wait", "id:a", "--json").stdout)["id"] == "a"
    assert run("wait", "id:a", "--new", "--timeout", 0).returncode == 1
    assert run("wait", "id:a", "--count", 2, "--timeout", 0).returncode == 1


def test_a_wait_that_runs_out_shows_the_nearest_miss_first(receiver):
    post(receiver.url, token(notification(event="wanted"), OTHER_SECRET))
    post(receiver.url, token())
    report = run("wait", "event:wanted", "--timeout", 0).stderr
    assert report.index("rejected (bad-signature)") < report.index("does not match event:wanted")


def test_wait_may_start_before_the_receiver(serve, monkeypatch):
    monkeypatch.delenv("HOOKWELL_DIR")
    with subprocess.Popen(
        [HOOKWELL, "wait", "id:a"], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as waiting:
        assert b"Waiting for the receiver" in waiting.stderr.readline()
        post(serve().url, token("a"))
        until(lambda: waiting.poll() is not None)
    assert waiting.returncode == 0


def test_respond_sets_shows_and_clears(receiver):
    run("respond", "429", "--when", "id:a", "--for", "30s", "--header", "Retry-After: 7")
    assert run("respond").stdout == "429 when id:a with Retry-After: 7 for 30 s\n"
    assert post(receiver.url, token("a")).headers["Retry-After"] == "7"
    run("respond", "--clear")
    assert post(receiver.url, token("a")).status == 200


def test_clear_asks_first(receiver):
    for id in "ab":
        post(receiver.url, token(id))
    assert [run("clear", input=answer).returncode for answer in ("", "n\n")] == [1, 1]
    assert run("clear", "id:a", input="y\n").stdout == "Deleted 1 event.\n"
    assert [event.id for event in receiver.events()] == ["b"]


def test_a_secret_given_as_an_argument_is_not_repeated():
    result = run("secret", "set", "hunter2")
    assert result.returncode == 2
    assert "hunter2" not in result.stderr


def test_bash_completes_commands_and_samples():
    script = 'eval "$(hookwell completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
    script += ' _hookwell_completion hookwell; echo "${COMPREPLY[@]}"'

    def complete(*words):
        path = {"PATH": f"{Path(HOOKWELL).parent}:{os.environ['PATH']}"}
        command = ["bash", "-c", script, "bash", "hookwell", *words]
        return subprocess.check_output(command, text=True, env=path).split()

    assert complete("rep") == ["replay"]
    assert complete("send", "checkout.") == ["checkout.paid", "checkout.refunded"]


@pytest.mark.parametrize("module", ["hookwell.cli", "hookwell.pytest_plugin"])
def test_loading_it_imports_nothing_heavy(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiohttp", "textual", "jwt", "msgspec"} & set(loaded)
