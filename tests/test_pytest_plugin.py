import pytest
from aiohttp import web

from hookwell.testing import WaitTimeout
from tests.support import verify


def test_the_fixture_is_a_real_receiver(hookwell):
    hookwell.respond("500x2,200")
    assert hookwell.send("checkout.paid", set={"data.credits": 1}).number == 3
    event = hookwell.wait("event:checkout.paid")
    assert event.payload["notification"]["data"]["credits"] == 1
    assert [attempt.status for attempt in hookwell.attempts(event)] == [500, 500, 200]


def test_a_wait_that_runs_out_fails_the_test_with_the_misses(hookwell):
    hookwell.send("checkout.paid")
    with pytest.raises(WaitTimeout, match=r"(?s)checkout\.paid.*does not match event:other"):
        hookwell.wait("event:other", timeout=0)


async def test_an_async_test_can_send_to_an_app_on_its_own_loop(hookwell, aiohttp_server):
    async def handle(request):
        claims = verify(await request.read(), hookwell.secret)
        return web.Response(text=f"{claims['sub']} {claims['notification']['data']['event']}")

    app = web.Application()
    app.router.add_post("/", handle)
    server = await aiohttp_server(app)
    answer = await hookwell.send_async("checkout.paid", str(server.make_url("/")))
    assert answer.body == f"{hookwell.subscription} checkout.paid"

    hookwell.send("checkout.refunded")
    (replayed,) = await hookwell.replay_async(to=str(server.make_url("/")))
    assert replayed.body.endswith("checkout.refunded")


def test_in_a_users_project_tests_are_isolated_and_a_failure_lists_what_arrived(pytester):
    pytester.makepyfile("""
        import pytest

        @pytest.mark.parametrize("run", range(4))
        def test_isolated(hookwell, run):
            assert hookwell.events() == []
            assert hookwell.send("checkout.paid").number == 1
            hookwell.respond(500)

        def test_failing(hookwell):
            hookwell.send("parcel.ingest.failed")
            assert False
    """)
    result = pytester.runpytest_subprocess("-n", "2")
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.fnmatch_lines(["*Hookwell received*", "*accepted*parcel.ingest.failed*"])


def test_a_failure_lists_the_audit_and_the_fixture_ignores_a_remote_receiver(pytester, monkeypatch):
    monkeypatch.setenv("HOOKWELL_CONTROL_URL", "not even a URL")
    pytester.makepyfile("""
        def test_failing(hookwell):
            assert hookwell.audit(
                lambda: hookwell.send("checkout.paid", attempts=1), cases="retry", quiet_for=0.1
            )
    """)
    result = pytester.runpytest_subprocess()
    result.stdout.fnmatch_lines(["*Hookwell audit*", "*FAIL*retry*No retry came*"])
