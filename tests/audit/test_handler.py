import jwt
import pytest

from hookwell.senders.samples import catalog
from tests.support import SECRET, json_lines, run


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
        assert (len(verdicts), result.returncode) == (13, int(bool(failed)))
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


@pytest.mark.parametrize(
    "sender", sorted({name.split("/")[0] for name in catalog() if "/" in name})
)
def test_hookwell_itself_keeps_each_senders_contract(receiver, sender):
    receiver.set_secret("whsec_c2VjcmV0c2VjcmV0", sender=sender)
    result = run("check", receiver.url, "--sender", sender, "--dir", receiver.directory)
    assert (result.returncode, "0 failed" in result.stdout) == (0, True)
