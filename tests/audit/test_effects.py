import asyncio
import subprocess
from xml.etree import ElementTree

import pytest

from hookwell.errors import UsageError
from hookwell.testing.sending import CheckFailed
from tests.audit import shops
from tests.audit.shops import serving
from tests.support import HOOKWELL, SECRET, json_lines, run

PAID, REFUNDED = "checkout.paid", "checkout.refunded"
RETRIED = f"{PAID}, then a retry of {PAID}"
REVERSED = f"{REFUNDED}, then {PAID}"

RIGHT = [
    shops.Shop,
    shops.WorksAfterAnswering,
    shops.MakesUpIdsAndTimes,
    shops.NumbersItsRows,
    shops.TouchesItsRowOnARetry,
    shops.RefusesAnEarlyRefund,
    shops.TurnsCopiesAway,
    shops.RemembersIdsPastAReset,
    shops.ReportsItsUptime,
    shops.IgnoresForgeriesQuietly,
]
# For each bug, the first case that fails, and its smallest cause.
BUGS = {
    shops.NeverDeduplicates: ("retry", RETRIED),
    shops.NeverDeduplicatesInItsWorker: ("retry", RETRIED),
    shops.NeverDeduplicatesAmongIdsAndTimes: ("retry", RETRIED),
    shops.DeduplicatesByBody: ("retry", RETRIED),
    shops.DeduplicatesOnlyPayments: ("retry", f"{REFUNDED}, then a retry of {REFUNDED}"),
    shops.RemembersOnlyTheLastId: ("retry", f"{PAID}, then {REFUNDED}, then a retry of {PAID}"),
    shops.LooksBeforeItClaims: ("concurrent copies", f"10 copies of {PAID} at once"),
    shops.ActsBeforeVerifying: ("forgeries", f"a forged {PAID} (a wrong secret)"),
    shops.ClaimsBeforeVerifying: ("forgeries", f"a forged {PAID} (a missing subject), then {PAID}"),
    shops.DropsAnEarlyRefund: ("other orders", REVERSED),
    shops.ClaimsWhatItRefuses: ("other orders", REVERSED),
    shops.KeepsTheLastStatus: ("other orders", REVERSED),
}


@pytest.fixture
def check(receiver, tmp_path):
    """The verdicts on a shop's state, by case, and whether the check passed."""

    def check_shop(kind, **changes):
        shop = kind(tmp_path / "shop.db")
        settle = 0.5 if isinstance(shop, shops.WorksAfterAnswering) else 0.05
        options = {"events": "checkout", "state": shop.state, "reset": shop.reset, "settle": settle}
        with serving(shop.flask) as url:
            try:
                verdicts, passed = receiver.check(url, **options | changes), True
            except CheckFailed as failure:
                verdicts, passed = failure.verdicts, False
        return {v.case[7:]: v for v in verdicts if v.case.startswith("state: ")}, passed

    return check_shop


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_app_raises_no_alarm(check, kind):
    verdicts, passed = check(kind)
    assert [v.evidence for v in verdicts.values() if v.verdict != "pass"] == []
    assert (len(verdicts), passed) == (5, True)


@pytest.mark.parametrize("kind", BUGS)
def test_a_bug_is_found_with_its_smallest_cause(check, kind):
    verdicts, passed = check(kind)
    failed = [(case, v.evidence.split("\n")[0]) for case, v in verdicts.items() if not v.passed]
    case, cause = BUGS[kind]
    assert (failed[0], passed) == ((case, f"differs after {cause}"), False)
    # What is never deduplicated loses a race too. No other bug shows in a second case.
    assert {other for other, _ in failed} <= {case, "concurrent copies" if case == "retry" else ""}


@pytest.mark.parametrize(
    ("kind", "changes", "advice"),
    [
        (shops.Shop, {"events": "parcel.ingest.failed"}, "--event"),
        (shops.Shop, {"state": lambda: 0}, "--state"),
        (shops.Shop, {"state": None}, "--state"),
        (shops.Shop, {"state": lambda: 0, "reset": None}, "--state"),
        (shops.Shop, {"reset": lambda: None, "events": PAID}, "--reset"),
        (shops.NumbersItsRows, {"reset": lambda: None}, "--reset"),
    ],
)
def test_a_state_that_proves_nothing_is_no_pass(check, kind, changes, advice):
    verdicts, passed = check(kind, **changes)
    first = next(iter(verdicts.values()))
    assert ({v.verdict for v in verdicts.values()}, passed) == ({"unknown"}, False)
    assert advice in f"{first.evidence} {first.fix}"


@pytest.mark.parametrize(
    ("kind", "failing"),
    [
        (shops.Shop, []),
        (shops.DeduplicatesByBody, ["retry"]),
        (shops.ActsBeforeVerifying, ["forgeries"]),
    ],
)
def test_without_a_reset_retries_and_forgeries_are_still_judged(check, kind, failing):
    verdicts, passed = check(kind, reset=None)
    assert [case for case, one in verdicts.items() if one.verdict == "fail"] == failing
    assert (verdicts["other orders"].evidence, passed) == ("Add --reset.", not failing)


def test_a_retry_that_extends_an_expiry_is_found(check):
    verdicts, _ = check(shops.ExtendsOnEveryDelivery, events=PAID)
    assert verdicts["retry"].evidence.startswith(f"differs after {RETRIED}")


def test_a_change_that_is_all_ignored_is_no_pass(check):
    verdicts, passed = check(shops.MakesANewKeyOnEveryDelivery, events=PAID)
    assert (verdicts["forgeries"].verdict, passed) == ("unknown", False)


@pytest.mark.parametrize("kind", [shops.MakesANewKeyOnEveryDelivery, shops.ExtendsAJulianDay])
def test_a_generated_value_that_a_retry_changes_is_shown(check, kind):
    class WithAnAmount(kind):
        query = f"SELECT *, 5000 FROM ({kind.query})"

    retry = check(WithAnAmount, events=PAID)[0]["retry"]
    summary, before, after, _ = retry.evidence.split("\n")
    assert (retry.verdict, summary) == ("warn", f"a generated value changes after {RETRIED}")
    assert (before[:10], after[:10]) == ('- ["alice"', '+ ["alice"')


def test_rows_that_may_be_a_log_of_deliveries_come_with_that_advice(check):
    fix = check(shops.NeverDeduplicatesAmongIdsAndTimes, events=PAID)[0]["retry"].fix
    assert "leave them out of --state" in fix


@pytest.mark.parametrize("changes", [{}, {"reset": None}])
def test_a_given_settling_time_holds_after_a_retry(check, changes):
    verdicts, _ = check(shops.ActsLateOnADuplicate, events=PAID, settle=0.7, **changes)
    assert verdicts["retry"].verdict == "fail"


def test_one_event_has_no_other_order(check):
    verdicts, passed = check(shops.Shop, events=PAID)
    assert (verdicts["other orders"].verdict, passed) == ("unknown", True)


def test_events_named_in_an_order_that_the_app_refuses(check):
    verdicts, passed = check(shops.RefusesAnEarlyRefund, events=[REFUNDED, PAID])
    assert (verdicts["other orders"].verdict, passed) == ("pass", True)


def test_a_long_story_shrinks_to_the_events_that_matter(check):
    events = ["summary.refreshed", "checkout", "discovery.expired", "dds.report.ready"]
    verdict = check(shops.DropsAnEarlyRefund, events=events)[0]["other orders"]
    assert verdict.evidence.startswith(f"differs after {REVERSED}\n- [0]\n+ [5000]\n")
    assert "--order 3,2 " in verdict.repeat


async def test_the_async_twin_awaits_its_callables_and_fails_with_the_report(receiver, tmp_path):
    shop = shops.DropsAnEarlyRefund(tmp_path / "shop.db")
    options = {"state": lambda: asyncio.to_thread(shop.state), "reset": shop.reset, "settle": 0.05}
    with serving(shop.flask) as url:
        with pytest.raises(AssertionError, match=r"(?s)1 failed.*FAIL +state: other orders"):
            await receiver.check_async(url, events="checkout", **options)
        with pytest.raises(UsageError, match="check_async"):
            receiver.check(url)


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        (shops.DeduplicatesByBody, "--event=checkout"),
        (shops.ClaimsBeforeVerifying, "--event=checkout"),
        (shops.DropsAnEarlyRefund, "--from=event:checkout.*"),
    ],
)
def test_the_line_in_a_report_repeats_the_failure(kind, source, receiver, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    monkeypatch.setenv("PATH", f"{HOOKWELL.rpartition('/')[0]}:/usr/bin:/bin")
    receiver.send("checkout")
    shop = kind(tmp_path / "shop.db")
    shop.flask.get("/hook", endpoint="state")(lambda: str(shop.state()[0][0]))
    shop.flask.delete("/hook", endpoint="reset")(lambda: shop.reset() or "")
    with serving(shop.flask) as url:
        options = ["--state", f"curl -sS {url}", "--reset", f"curl -sS -X DELETE {url}"]
        options += ["--settle", "50ms", "--junit", "report.xml", "--dir", receiver.directory]
        result = run("check", url, source, *options, "--json")
        (failure,) = (line for line in json_lines(result.stdout) if line["verdict"] == "fail")
        subprocess.run(failure["repeat"], shell=True, check=False)
    assert result.returncode == 1
    assert f"\n+ {shop.state()[0][0]}\n" in failure["evidence"]
    assert failure["repeat"] in ElementTree.parse("report.xml").find(".//failure").text


def test_a_state_command_that_fails_shows_its_error(app, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    options = ["--state", "echo no such table >&2; false", "--junit", "new/report.xml"]
    result = run("check", app.url, *options, "--reset", "true")
    assert "no such table" in ElementTree.parse("new/report.xml").find(".//failure").text
    assert (result.returncode, app.received) == (1, [])
    assert "--state command exited with 1" in result.stderr
    assert "no such table" in result.stderr


def test_progress_redraws_no_line_in_a_log(app, monkeypatch):
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    command = [HOOKWELL, "check", app.url, "--state", "sleep 0.3", "--settle", "600ms"]
    result = subprocess.run(command, capture_output=True, check=False)
    assert (b"does not change the state" in result.stdout, b"\r" in result.stderr) == (True, False)
