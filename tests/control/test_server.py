import asyncio
import json

import aiohttp
import pytest

from tests.support import OTHER_SECRET, notification, post, token


@pytest.fixture
async def api(receiver):
    address = receiver.control.address
    headers = {"Authorization": f"Bearer {address.token}"}
    async with aiohttp.ClientSession(address.control, headers=headers) as session:
        yield session


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_only_a_local_program_with_the_token_gets_in(api, headers, status):
    assert (await api.get("/status", headers=headers)).status == status


async def test_an_empty_body_is_no_body(api):
    assert (await api.delete("/rules", headers={"Content-Length": "0"})).status == 200


async def test_events_are_listed_newest_first_and_paged(api, receiver):
    for id in "abc":
        post(receiver.url, token(id))
    first = await (await api.get("/events", params={"limit": 2})).json()
    rest = await (await api.get("/events", params={"before": first[-1]["seq"]})).json()
    assert [event["id"] for event in first + rest] == ["c", "b", "a"]
    assert (await (await api.get("/events/a")).json())["history"][0]["status"] == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "text"),
    [
        ("GET", "/events?filter=evnt:x", None, 400, "Did you mean event?"),
        ("GET", "/events?limit=many", None, 400, "limit"),
        ("DELETE", "/events?fitler=id:a", None, 400, "fitler"),
        ("DELETE", "/events", '{"filter": "id:a"}', 400, "in the query"),
        ("DELETE", "/secrets", '{"sender": "stripe"}', 400, "in the query"),
        ("DELETE", "/rules?when=id:a", None, 400, "when"),
        ("DELETE", "/forward?to=x", None, 400, "`to`"),
        ("POST", "/replay?filter=id:a", "{}", 400, "in a JSON body"),
        ("POST", "/pin", '{"seq": 1}', 404, "No event"),
        ("GET", "/events/nothing", None, 404, "No event"),
        ("POST", "/rules", "{", 400, "Bad request body"),
        ("POST", "/rules", '{"plan": "500", "probability": 2}', 400, "probability"),
        ("POST", "/replay", '{"filter": "evnt:x"}', 400, "Did you mean event?"),
        ("POST", "/send", '{"sample": "nothing"}', 400, "no sample"),
    ],
)
async def test_a_bad_request_gets_a_json_error(api, method, path, body, status, text):
    response = await api.request(method, path, data=body)
    assert response.status == status
    assert text in (await response.json())["error"]


async def test_the_stream_carries_what_matches_as_it_happens(api, receiver):
    async with api.get("/stream", params={"filter": "event:wanted"}) as stream:
        for name in ("other", "wanted"):
            post(receiver.url, token(notification(event=name)))
        record = json.loads(await stream.content.readline())
    assert (record["type"], record["name"], record["attempt"]["status"]) == (
        "attempt",
        "wanted",
        200,
    )


async def test_a_wait_passes_over_probes_forgeries_and_failures(receiver):
    receiver.respond(500, when="id:failing")
    waiting = asyncio.ensure_future(receiver.wait_async(timeout=30))
    post(receiver.url + "/health", method="GET")
    for body in (token("forged", OTHER_SECRET), token("failing"), token("wanted")):
        await asyncio.to_thread(post, receiver.url, body)
    assert (await waiting).id == "wanted"


async def test_a_wait_for_new_events_ignores_old_ones_and_their_duplicates(receiver):
    post(receiver.url, token("old"))
    waiting = asyncio.ensure_future(receiver.wait_async(new=True, timeout=30))
    while not waiting.done():
        await asyncio.to_thread(post, receiver.url, token("old"))
        await asyncio.to_thread(post, receiver.url, token())
    assert (await waiting).id != "old"


async def test_clearing_spares_pinned_events(api, receiver):
    for id in "ab":
        post(receiver.url, token(id))
    await api.post("/pin", json={"seq": receiver.events()[0].seq})
    assert await (await api.delete("/events")).json() == {"deleted": 1}
    assert [event.id for event in receiver.events()] == ["a"]
