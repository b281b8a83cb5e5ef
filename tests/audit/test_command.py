"""`hookwell audit` as a process, and the findings in `show`."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.audit import sender
from tests.support import HOOKWELL, PATIENCE, json_lines, notification, post, run, token, until

SENDER = f"{sys.executable} {sender.__file__}"
QUICK = ("--quiet-for", "200ms")


@pytest.fixture(autouse=True)
def _free_port(monkeypatch):
    monkeypatch.setenv("HOOKWELL_PORT", "0")


def grades(result):
    return {line["case"]: line["verdict"] for line in json_lines(result.stdout)}


def test_it_starts_its_own_receiver_and_a_warning_fails_only_when_strict():
    words = "audit", "--trigger", f"{SENDER} ignores-410", "--case", "Gone", *QUICK
    result = run(*words, "--json")
    assert (result.returncode, grades(result)) == (0, {"gone": "warn"})
    result = run(*words, "--strict", "--junit", "reports/audit.xml")
    assert result.returncode == 1
    assert "Rule: Standard Webhooks" in result.stdout
    assert ElementTree.parse("reports/audit.xml").find("*/*[@name='gone']/failure") is not None


def test_when_its_port_is_taken_it_listens_on_another(receiver, monkeypatch):
    monkeypatch.setenv("HOOKWELL_PORT", receiver.url.rpartition(":")[2])
    result = run("audit", "--trigger", SENDER, "--case", "retry", "--json", *QUICK)
    assert (grades(result), receiver.events()) == ({"retry": "pass"}, [])


def test_a_trigger_that_sends_nothing_is_an_error_with_its_output():
    result = run("audit", "--trigger", "echo no such thing; exit 7", "--json", *QUICK)
    assert (result.returncode, set(grades(result).values())) == (1, {"unknown"})
    assert "exited with 7, and said:\nno such thing" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_rule_outlives_the_audit(serve, number):
    process = serve("--respond", "418")
    os.mkfifo("gate")
    command = [HOOKWELL, "audit", "--trigger", "read line < gate"]
    with subprocess.Popen(command) as audit, Path("gate").open("w"):
        assert post(process.url, b"unsigned").status == 500
        assert "Another audit" in run("audit", "--trigger", "true").stderr
        assert run("respond").stdout.startswith("audit: 500")
        audit.send_signal(number)
        assert audit.wait(PATIENCE) != 0
        until(lambda: [rule.description for rule in process.control.status().rules] == ["418"])
    assert [post(process.url, body).status for body in (b"unsigned", token())] == [401, 418]


def test_a_receiver_that_stops_ends_the_audit(serve):
    process = serve()
    with subprocess.Popen([HOOKWELL, "audit", "--manual"], stderr=subprocess.PIPE) as audit:
        until(lambda: b"Send one event" in audit.stderr.readline())
        process.kill()
        assert (audit.wait(PATIENCE), b"receiver stopped" in audit.stderr.read()) == (1, True)


def test_with_no_command_it_asks_the_user_to_fire(serve):
    process = serve()
    command = [HOOKWELL, "audit", "--manual", "--case", "success", *QUICK]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as audit:
        until(lambda: b"Send one event" in audit.stderr.readline())
        assert post(process.url, token()).status == 204
        assert b"1 passed" in audit.communicate(timeout=PATIENCE)[0]


def test_a_sender_fired_by_hand_does_not_fail_for_five_seconds_without_a_retry(serve):
    process = serve()
    command = [HOOKWELL, "audit", "--manual", "--case", "retry"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as audit:
        until(lambda: b"Send one event" in audit.stderr.readline())
        assert post(process.url, b"x").status == 500
        assert b"0 failed, 1 unknown" in audit.communicate(timeout=PATIENCE)[0]


def test_stored_attempts_get_verdicts_and_show_has_the_findings(serve):
    process = serve()
    run("respond", "429,410", "--when", "id:rude", "--header", "Retry-After: 50")
    run("respond", "500,200", "--when", "id:changed")
    for _ in range(3):
        post(process.url, token("rude"))
    for n in range(2):
        post(process.url, token(notification("changed", n=n)))
    post(process.url, token("plain"))

    result = run("audit", "--json")
    flaws = {case: grade for case, grade in grades(result).items() if grade in ("warn", "fail")}
    assert flaws == {"same-payload": "fail", "retry-after": "warn", "gone": "warn"}
    assert result.returncode == 1
    assert run("audit", "id:rude").returncode == 0
    assert "Epoch is assumed to have: 4 attempts; waits of 1, 2 and 4 s" in result.stderr
    assert "does not fit its description, which has waits of 1, 2 and 4 s" in result.stderr

    assert "after a 429 with Retry-After: 50" in run("show", "rude").stdout
    found = {id: json_lines(run("show", id, "--json").stdout)[0] for id in ("changed", "plain")}
    assert [verdict["case"] for verdict in found["changed"]["findings"]] == ["same-payload"]
    assert found["plain"]["findings"] == []


def test_silence_is_evidence_only_while_a_receiver_listens(serve):
    process = serve("--respond", "500")
    for _ in range(2):
        post(process.url, token())
    words = "audit", "--case", "retry,same-id", "--json"
    assert grades(run(*words)) == {"retry": "unknown", "same-id": "unknown"}
    assert grades(run(*words, "--quiet-for", "1ms")) == {"retry": "fail", "same-id": "unknown"}
    process.stop()
    assert grades(run(*words, "--quiet-for", "1ms"))["retry"] == "unknown"


def test_the_runs_of_a_trigger_with_one_id_are_not_taken_for_retries_later():
    trigger = f"{HOOKWELL} send checkout.paid --id same --attempts 1"
    run("audit", "--trigger", trigger, "--case", "success", "--case", "gone", *QUICK)
    (shown,) = json_lines(run("show", "same", "--json").stdout)
    assert (shown["attempts"], shown["findings"]) == (2, [])


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        (["--case", "backof"], 2, "Did you mean backoff?"),
        (["--quiet-for", "soon"], 2, "not a duration"),
        (["--trigger", " "], 2, "--trigger"),
        (["--timeout", "5s"], 2, "need --trigger"),
        (["evnt:x"], 2, "Did you mean event?"),
        ([], 1, "No events yet"),
    ],
)
def test_a_mistake_is_named(words, code, text):
    result = run("audit", *words)
    assert (result.returncode, text in result.stderr) == (code, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--trigger", "nosuchcmd"], "nosuchcmd"),
        (["--trigger", "true", "--timeout", "1ms"], "at least 1 s"),
        ([], "No events yet"),
    ],
)
def test_an_audit_that_cannot_finish_is_a_failure_in_the_xml(words, cause):
    assert run("audit", *words, "--junit", "audit.xml", *QUICK).returncode != 0
    (failure,) = ElementTree.parse("audit.xml").iterfind("*[@failures='1']/*/failure")
    assert cause in failure.text
