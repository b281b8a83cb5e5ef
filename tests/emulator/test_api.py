import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import jwt
import pytest

from tests.emulator.conftest import Api
from tests.support import until, verify


def failing(request):
    return 500, {}, b"oops"


@pytest.mark.parametrize("key", ["", "sk-epoch-wrong"])
def test_a_missing_or_wrong_key_gets_401(api, key):
    assert Api(api.url, key)("GET", "/webhooks").status == 401


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/webhooks", {}, "url"),
        ("/webhooks", {"url": 5}, "url"),
        ("/webhooks", {"url": "nonsense"}, "url"),
        ("/webhooks", {"url": "https://hooks.example/in"}, "--allow-remote"),
        ("/webhooks", {"url": "unused", "namespace": []}, "namespace"),
        ("/_emulate/notifications", {"resource_type": 5}, "resource_type"),
    ],
)
def test_a_bad_body_names_its_field(api, path, body, field):
    response = api("POST", path, body)
    assert (response.status, field in response.json()["error"]) == (400, True)


def test_the_secret_is_shown_only_on_creation_and_rotation(api, app):
    subscription = api.subscribe(app.url)
    path = f"/webhooks/{subscription['id']}"
    for response in (
        api("GET", "/webhooks"),
        api("GET", path),
        api("PATCH", path, {"namespace": "x"}),
        api("GET", path + "/deliveries"),
    ):
        assert (response.status, subscription["secret"].encode() in response.body) == (200, False)
    assert verify(app.received[0].body, subscription["secret"])["sub"] == subscription["id"]
    assert (api("DELETE", path).status, api("GET", path).status) == (204, 404)


def test_only_a_2xx_verifies_and_a_new_url_resets_that(api, app):
    path = "/webhooks/" + api("POST", "/webhooks", {"url": app.url}).json()["id"]
    ok, app.answer = app.answer, failing
    assert api("POST", path + "/verify").status == 422
    assert api.reached() == []
    app.answer = ok
    api("POST", path + "/verify")
    assert api("PATCH", path, {"url": app.url, "namespace": None}).json()["verified"]
    assert not api("PATCH", path, {"url": app.url + "/new"}).json()["verified"]
    assert api.reached() == []


def test_fan_out_goes_to_active_subscriptions_whose_filters_match(api, app):
    everything = api.subscribe(app.url)
    both = api.subscribe(app.url, resource_type="asset_task", namespace="ingestion")
    api.subscribe(app.url, resource_type="asset_task", namespace="other")
    api.subscribe(app.url, resource_type="other")
    api("PATCH", f"/webhooks/{api.subscribe(app.url)['id']}", {"active": False})
    assert api.reached() == [everything["id"], both["id"]]


def test_a_slow_subscription_delays_no_other(api, app, stopped_app):
    slow = stopped_app.start()
    api.subscribe(slow.url)
    api.subscribe(app.url)
    slow.gate.clear()
    for _ in range(50):
        api.emit(wait=False)
    assert len(app.wait_for(51)) == 51


def test_a_parent_reads_a_childs_notifications_but_never_receives_them(api, app):
    child, stranger = api.organization(child=True), api.organization()
    parents = api.subscribe(app.url)
    childs = child.subscribe(app.url)
    emitted = child.emit()
    own = api.emit()

    assert [delivery["webhook_id"] for delivery in emitted["deliveries"]] == [childs["id"]]
    assert [n["id"] for n in api("GET", "/notifications").json()] == [own["id"], emitted["id"]]
    assert [n["id"] for n in child("GET", "/notifications").json()] == [emitted["id"]]
    assert stranger("GET", "/notifications").json() == stranger("GET", "/webhooks").json() == []
    for path in (f"/notifications/{emitted['id']}", f"/webhooks/{parents['id']}/deliveries"):
        assert (api("GET", path).status, stranger("GET", path).status) == (200, 404)


def test_four_attempts_back_off_and_each_is_logged(api, app):
    subscription = api.subscribe(app.url)
    app.answer = failing
    logs = api.logs(subscription, api.emit())

    assert [(log["attempt"], log["response"]["body"]) for log in logs] == [
        (n, "oops") for n in (4, 3, 2, 1)
    ]
    assert [log["next_attempt_at"] is None for log in logs] == [True, False, False, False]
    sent = [datetime.fromisoformat(log["created_at"]).timestamp() for log in reversed(logs)]
    assert all(sent[n + 1] - sent[n] >= 0.01 * 2**n - 0.003 for n in range(3))
    assert logs[0]["request"]["body"].encode() == app.received[-1].body


def test_no_answer_in_ten_seconds_is_retried(hookwell_emulator, hookwell):
    subscription = hookwell_emulator.connect(hookwell)
    hookwell.respond("hang,200")
    hookwell_emulator.play("checkout.paid")
    second, first, _verification = hookwell_emulator.deliveries(subscription)
    assert (first["error"], first["response"]) == ("no answer in 10 s", None)
    assert second["success"]


def test_a_rotation_reaches_retries_that_are_under_way(api, app):
    subscription = api.subscribe(app.url)
    app.answer = failing
    app.gate.clear()
    api.emit(wait=False)
    app.wait_for(2)
    new = api("POST", f"/webhooks/{subscription['id']}/rotate-secret").json()["secret"]
    app.gate.set()

    retry = app.wait_for(3)[2].body
    assert verify(retry, new)
    with pytest.raises(jwt.InvalidSignatureError):
        verify(retry, subscription["secret"])


def test_lists_are_paged_newest_first(api):
    ids = [api.emit()["id"] for _ in range(5)][::-1]
    assert [n["id"] for n in api("GET", "/notifications?limit=2&offset=1").json()] == ids[1:3]


def test_a_key_suppresses_repeats_in_its_organization_while_the_notification_exists(api, app):
    api.subscribe(app.url)
    with ThreadPoolExecutor(8) as pool:
        emitted = list(pool.map(lambda _: api.emit(notification_key="k"), range(8)))
    assert sorted(one["suppressed"] for one in emitted) == [False] + [True] * 7
    assert (len({one["id"] for one in emitted}), len(app.received)) == (1, 2)

    assert not api.organization().emit(notification_key="k")["suppressed"]
    api("DELETE", f"/_emulate/notifications/{emitted[0]['id']}")
    assert not api.emit(notification_key="k")["suppressed"]


def test_a_restart_keeps_the_state_but_not_the_retries(emulate, app):
    process, api = emulate("--time-scale", 1000)
    subscription = api.subscribe(app.url)
    ok, app.answer = app.answer, failing
    lost = api.emit(wait=False, notification_key="k")
    until(lambda: api.logs(subscription, lost))
    process.kill()

    app.answer = ok
    _, api = emulate("--time-scale", 0)
    later = api.emit()
    assert api("GET", f"/notifications/{lost['id']}").status == 200
    assert len(api.logs(subscription, lost)) == 1
    assert (
        verify(app.received[-1].body, subscription["secret"])["notification"]["id"] == later["id"]
    )


@pytest.mark.parametrize(("time_scale", "recovered"), [(1, False), (0.0001, True)])
def test_an_abandoned_claim_is_recovered_only_after_its_lease(emulate, app, time_scale, recovered):
    process, api = emulate("--time-scale", time_scale)
    api.subscribe(app.url)
    app.gate.clear()
    first = api.emit(wait=False, notification_key="k")
    app.wait_for(2)
    process.kill()
    app.gate.set()

    _, api = emulate("--time-scale", time_scale)
    again = api.emit(notification_key="k")
    assert (again["id"], again["suppressed"]) == (first["id"], not recovered)
    assert len(again["deliveries"]) == recovered
    assert api.emit(notification_key="k")["suppressed"]


def test_a_change_that_cannot_be_stored_does_not_happen(emulate, app, data):
    _, api = emulate()
    subscription = api.subscribe(app.url)
    with closing(sqlite3.connect(data / "emulator.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert api("POST", f"/webhooks/{subscription['id']}/rotate-secret").status == 503
    api.emit()
    assert verify(app.received[-1].body, subscription["secret"])


def test_what_was_read_can_be_sent_back(api, app):
    path = f"/webhooks/{api.subscribe(app.url)['id']}"
    assert api("PATCH", path, api("GET", path).json() | {"active": False}).json()["active"] is False
    notification = api("GET", f"/notifications/{api.emit()['id']}").json()
    assert api("POST", "/_emulate/notifications", notification).status == 400
    assert api.organization()("POST", "/_emulate/notifications", notification).status == 201
