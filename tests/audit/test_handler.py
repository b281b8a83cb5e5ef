import hmac
import threading

import jwt
import pytest

from hookwell.errors import HookwellError
from hookwell.senders.catalog import built_in
from hookwell.senders.samples import catalog
from hookwell.testing import Hookwell
from hookwell.testing.sending import CheckFailed
from tests.support import OTHER_SECRET, PATIENCE, SECRET, json_lines, run


def endpoint(**options):
    def answer(request):
        try:
            claims = jwt.decode(request.body, SECRET, ["HS256"], issuer="epoch-fm-api", **options)
        except jwt.InvalidTokenError:
            return 401, {}, b""
        return 204 if claims.get("sub", "s1") == "s1" else 401, {}, b""

    return answer


@pytest.fixture
def failures(app, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)

    def check():
        result = run("check", app.url, "--subscription", "s1", "--json")
        verdicts = json_lines(result.stdout)
        failed = {verdict["name"]: verdict["fix"] for verdict in verdicts if not verdict["passed"]}
        assert (len(verdicts), result.returncode) == (19, int(bool(failed)))
        assert {one["case"] for one in verdicts if one["verdict"] == "fail"} == set(failed)
        assert "processed twice" in result.stderr
        return failed

    return check


def test_a_strict_endpoint_passes(app, failures):
    app.answer = endpoint(options={"require": ["sub"]})
    assert failures() == {}


def test_subject_alone_lets_a_missing_subject_through(app, failures):
    app.answer = endpoint()
    failed = failures()
    assert list(failed) == ["a missing subject"]
    assert "require" in failed["a missing subject"]


def test_an_endpoint_that_takes_anything_fails_every_refusal(failures):
    assert len(failures()) == 7


def test_an_endpoint_that_trips_on_duplicates_and_missing_events(app, failures):
    strict, seen = endpoint(options={"require": ["sub"]}), set()

    def answer(request):
        if (refusal := strict(request))[0] == 401:
            return refusal
        content = jwt.decode(request.body, options={"verify_signature": False})["notification"]
        status = 409 if content["id"] in seen else 200 if "event" in content["data"] else 500
        seen.add(content["id"])
        return status, {}, b""

    app.answer = answer
    assert list(failures()) == ["its duplicate", "concurrent duplicates", "no data.event"]


def test_an_app_that_is_down_is_one_clear_error(stopped_app, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    result = run("check", stopped_app.url)
    assert (result.returncode, result.stdout) == (1, "")
    assert "start the app" in result.stderr


@pytest.mark.hookwell(subscriptions="s1")
@pytest.mark.parametrize("sender", sorted({path.parent.name for path in catalog().values()}))
def test_hookwell_itself_keeps_each_senders_contract(receiver, sender):
    scheme = built_in()[sender].scheme
    if not scheme.uses_secret and built_in()[sender].definition.verify != "none":
        with pytest.raises(HookwellError, match="cannot be checked"):
            receiver.check(receiver.url, sender=sender)
        return
    if scheme.uses_secret and not scheme.key_pair:
        receiver.secret_for(sender)
    grades = {one.verdict for one in receiver.check(receiver.url, sender=sender)}
    assert grades == {"pass", "unknown"}


def verdicts(receiver, app, **options):
    try:
        return {one.case: one for one in receiver.check(app.url, **options)}
    except CheckFailed as failure:
        return {one.case: one for one in failure.verdicts}


def strictly(answer):
    """An app that gives this answer to what is genuine."""
    strict = endpoint(options={"require": ["sub"]})
    return lambda request: answer(request) if strict(request)[0] == 204 else (401, {}, b"")


@pytest.mark.hookwell(subscriptions="s1")
@pytest.mark.parametrize(
    ("answer", "shown", "advice"),
    [
        (lambda _: (401, {}, b"no"), "401", "secret set"),
        (lambda _: (400, {}, b"Invalid signature"), "Invalid signature", "secret set"),
        (lambda _: (500, {}, b"<p>The database &amp; cache are down"), "database & cache", "log"),
        (strictly(lambda _: (400, {}, b"no such order")), "no such order", "--event"),
        (lambda _: (404, {}, b""), "404", "URL's path"),
        (lambda _: (403, {}, b"CSRF verification failed"), "CSRF", "Exempt"),
        (lambda _: (308, {"Location": "/hook/"}, b""), "308", "redirect"),
    ],
)
def test_the_secret_is_blamed_only_when_that_fits(receiver, app, answer, shown, advice):
    app.answer = answer
    valid = verdicts(receiver, app)["a valid delivery"]
    assert (valid.verdict, shown in valid.evidence, advice in valid.fix) == ("fail", True, True)
    assert ("secret" in valid.fix) == (advice == "secret set")


def test_refusals_prove_nothing_while_everything_is_refused(receiver, app):
    app.answer = lambda _: (401, {}, b"")
    assert verdicts(receiver, app)["a wrong secret"].verdict == "unknown"


@pytest.mark.hookwell(subscriptions="s1")
def test_a_token_must_verify_under_any_content_type(receiver, app):
    app.answer = strictly(lambda r: (415 if "form" in r.headers["Content-Type"] else 200, {}, b""))
    failed = [one for one in verdicts(receiver, app).values() if not one.passed]
    assert [one.case for one in failed] == ["any Content-Type"]
    assert "x-www-form-urlencoded" in failed[0].fix


@pytest.mark.parametrize(("kept", "grade"), [([], "pass"), ([SECRET], "fail")])
def test_a_retired_secret_must_be_refused(receiver, app, kept, grade):
    def answer(request):
        given, secrets = request.headers["X-Hub-Signature-256"], [OTHER_SECRET, *kept]
        valid = (hmac.new(one.encode(), request.body, "sha256").hexdigest() for one in secrets)
        return 200 if given in (f"sha256={digest}" for digest in valid) else 401, {}, b""

    app.answer = answer
    receiver.set_secret(OTHER_SECRET, sender="github")
    assert verdicts(receiver, app, sender="github")["a retired secret"].verdict == grade


@pytest.mark.parametrize("entered", [True, False])
def test_a_secret_that_hookwell_made_up_is_not_a_retired_one(app, entered):
    app.answer = endpoint(options={"require": ["sub"]})
    run("send", "checkout.paid", "--to", app.url, "--attempts", 1)
    if entered:
        assert run("secret", "set", input=SECRET).returncode == 0
    environment = {} if entered else {"HOOKWELL_SECRET": SECRET}
    result = run("check", app.url, "--subscription", "s1", "--json", env=environment)
    grades = {line["case"]: line["verdict"] for line in json_lines(result.stdout)}
    assert (grades["a wrong secret"], grades["a retired secret"]) == ("pass", "unknown")


def test_captured_events_are_signed_with_the_secret_that_verified_them(receiver, app):
    app.answer = endpoint(options={"require": ["sub"]})
    receiver.set_secret(OTHER_SECRET)
    receiver.set_secret(SECRET, name="connect")
    receiver.send("checkout.paid", secret="connect")
    receiver.send("checkout.paid")
    check = ["check", app.url, "--subscription", "s1", "--dir", receiver.directory]
    assert run(*check, "--from", "secret:connect").returncode == 0
    assert "connect and default" in run(*check, "--from", "event:checkout.paid").stderr
    assert "--secret NAME: connect" in run(*check).stdout


def test_beside_a_remote_receiver_the_advice_is_the_variable(receiver, app, monkeypatch):
    monkeypatch.setenv("HOOKWELL_CONTROL_URL", receiver.control.address.control)
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", receiver.control.address.token)
    app.answer = lambda _: (401, {}, b"")
    check = ["check", app.url, "--sender", "stripe"]
    assert "set HOOKWELL_SECRET_STRIPE" in run(*check).stderr
    with Hookwell() as remote, pytest.raises(HookwellError, match="set HOOKWELL_SECRET_STRIPE"):
        remote.check(app.url, sender="stripe")
    monkeypatch.setenv("HOOKWELL_SECRET_STRIPE", SECRET)
    report = run(*check).stdout
    assert ("set HOOKWELL_SECRET_STRIPE" in report, "secret set" in report) == (True, False)


@pytest.mark.hookwell(senders={"quick": {"like": "slack", "path": "/q", "timeout": "1s"}})
def test_each_chosen_event_must_be_answered_in_time(receiver, app):
    def answer(request):
        if b"reaction_added" in request.body:
            finished.wait(PATIENCE)
        return 200, {}, b""

    app.answer, finished = answer, threading.Event()
    found = verdicts(receiver, app, sender="quick", events=["message", "reaction_added"])
    finished.set()
    assert found["message in time"].verdict == "pass"
    assert "Answer within 1 s" in found["reaction_added in time"].fix


def test_it_signs_for_the_one_subscription_that_the_directory_knows(receiver, app, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    app.answer = endpoint(options={"require": ["sub"]})
    receiver.send("checkout.paid", subscription="s1")
    assert run("check", app.url, "--dir", receiver.directory).returncode == 0
    receiver.send("checkout.paid", subscription="s2")
    assert "--subscription" in run("check", app.url, "--dir", receiver.directory).stdout


def test_a_captured_events_own_signature_is_no_part_of_its_forgeries(receiver, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET_GITHUB", SECRET)
    receiver.send("github/push")
    result = run("check", receiver.url, "--from", "event:push", "--dir", receiver.directory)
    assert (result.returncode, "push in time" in result.stdout) == (0, True)


def test_a_running_receiver_trusts_the_key_pair_that_a_first_check_generates(receiver):
    result = run("check", receiver.url, "--sender", "discord", "--dir", receiver.directory)
    assert (result.returncode, "FAIL" in result.stdout) == (0, False)


def test_an_app_that_refuses_a_key_pair_is_told_which_key_to_trust(receiver, app):
    app.answer = lambda _: (401, {}, b"")
    fix = verdicts(receiver, app, sender="discord")["a valid delivery"].fix
    assert fix.endswith(f"public key:\n{receiver.secret_for('discord')}")


def test_beside_a_remote_receiver_a_secret_generated_here_is_not_used(receiver, app, monkeypatch):
    receiver.send("checkout.paid")
    run("send", "checkout.paid", "--to", app.url)
    monkeypatch.setenv("HOOKWELL_CONTROL_URL", receiver.control.address.control)
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", receiver.control.address.token)
    result = run("check", app.url, "--from", "event:checkout.paid")
    assert (result.returncode, len(app.received)) == (1, 1)
    assert "set HOOKWELL_SECRET," in result.stderr
