"""From one event to the related ones."""

import json
import re

import pytest

from hookwell_tui.events import window
from tests.support import notification, post, token
from tests.tui.conftest import deliver


@pytest.fixture
def many(receiver, monkeypatch):
    """More than a window holds."""
    monkeypatch.setattr(window, "REACH", 12)
    for n in range(60):
        deliver(receiver, f"{'odd' if n % 2 else 'even'}.e{n:02}", n=n)


@pytest.mark.usefixtures("many")
async def test_clearing_a_filter_keeps_the_event_among_its_neighbours(watch):
    async with watch(size=(120, 40)) as user:
        await user.sees('"odd.e59"')
        await user.press(*"/data.n:<22 event:odd*", "enter")
        await user.sees('"odd.e21"')
        await user.press("escape")
        await user.sees("All events · 60", '"odd.e21"', "✓ even.e20", "✓ even.e22", "paused")


@pytest.mark.usefixtures("many")
async def test_counts_are_exact_and_the_trees_follow_the_filter(watch):
    async with watch() as user:
        await user.press(*"/data.n:>8", "enter")
        await user.sees("All events · 51 matching", without=["e08 "])
        await user.until(lambda: re.search(r"▾ even +25 ", user.screen()))
        await user.press("left", "down")
        await user.sees("even.* · 25 matching")


@pytest.mark.usefixtures("many")
async def test_the_scroll_bar_stands_for_all_events_and_can_be_clicked(watch):
    def thumb():
        return [y for y in range(3, 8) if user.screen().split("\n")[y][78] == "┃"]

    async with watch(size=(80, 24)) as user:
        await user.sees('"odd.e59"')
        rows = user.app.workbench.events.rows
        await user.until(lambda: thumb() == [2 + rows])
        await user.click(offset=(78, 3 + rows // 2))
        await user.until(lambda: re.search(r'"(even|odd).e[23]\d"', user.screen()))
        assert 3 < thumb()[0] < 2 + rows
        await user.press("home")
        await user.sees('"even.e00"')
        assert thumb() == [3]


async def test_one_key_shows_the_story_and_one_filters_on_a_value(receiver, watch):
    for name, resource, crop in [("a", "x", "tea"), ("b", "y", 'co"coa'), ("c", "x", 'co"coa')]:
        post(receiver.url, token(notification(event=name, crop=crop) | {"resource_id": resource}))
    async with watch() as user:
        await user.sees('"c"')
        await user.press("o")
        await user.sees('/ resource:"x"', "2 matching", "After", without=["✓ b "])
        await user.press("escape", "enter", *"/crop", "enter", "=")
        await user.sees('/ data.crop:"co\\"coa"', "2 matching", "✓ b ", without=["✓ a "])
        assert re.search(r"Event +data.crop +Message", user.screen())


async def test_the_filter_has_a_history_that_outlasts_the_run(receiver, watch):
    deliver(receiver, "alpha", "beta")
    async with watch() as user:
        await user.press(*"/event:alpha", "enter", "escape", *"/event:beta", "enter")
        await user.sees("/ event:beta", "1 matching", "q Quit")
    async with watch() as user:
        await user.press("/", "up", "up")
        await user.sees("/ event:alpha", '"alpha"')
        await user.press("down")
        await user.sees("/ event:beta", '"beta"')


async def test_completion_knows_paths_and_headers_but_no_credential(receiver, watch):
    post(f"{receiver.url}/hooks/a", token(), {"X-Shop": "north", "X-Api-Key": "private"})
    async with watch() as user:
        await user.press(*"/header.x-")
        await user.sees("header.x-api-key:  header.x-shop:")
        await user.press("a", "tab", "tab", *" path:", "tab", *" is:c", "tab")
        await user.sees("/ header.x-api-key:* path:/hooks/a is:changed", without=["private"])


async def test_sender_and_path_get_columns_where_they_differ(receiver, watch):
    deliver(receiver, "alpha")
    async with watch() as user:
        await user.until(lambda: re.search(r"Time +Event +Message +│", user.screen()))
        post(
            f"{receiver.url}/sms",
            b"To=1&Body=hi",
            {"Content-Type": "application/x-www-form-urlencoded"},
        )
        post(f"{receiver.url}/xml", b"<order><n>1</n></order>", {"Content-Type": "text/xml"})
        await user.sees("? Unknown senders", "│     /sms", "│     order")
        await user.until(lambda: re.search(r"✗ order +unknown +/xml +unsigned", user.screen()))


async def test_search_counts_its_matches(receiver, watch):
    deliver(receiver, "a", crops=["tea", "cocoa", "green tea", "TEA"])
    async with watch() as user:
        await user.sees('"crops"')
        await user.press("enter", *"/tea", "enter", "n")
        await user.sees("2 of 3 · data.crops.2")
        await user.press("N", "N")
        await user.sees("3 of 3")
        await user.press(*"/teas")
        await user.sees("no match")


async def test_any_pane_zooms(receiver, watch):
    deliver(receiver, "alpha")
    panes = {"By event", "All events ·", "1 Payload"}
    async with watch(size=(120, 40)) as user:
        await user.sees(*panes, '"alpha"')
        for keys, pane in [(["z"], "All events ·"), (["left"], "By event"), (["1"], "1 Payload")]:
            await user.press(*keys)
            await user.sees(pane, without=panes - {pane})
        await user.press("z")
        await user.sees(*panes)


async def test_a_changed_payload_and_an_audit_finding_stand_in_the_verdict(receiver, watch):
    receiver.respond("500,200")
    for count in (1, 2):
        post(receiver.url, token(notification("a", count=count)))
    async with watch(size=(80, 24)) as user:
        await user.sees("! Changed    2 payloads", "Audit      same-payload", "Payload ≠2")
        await user.sees("✓ Signature   ✓ Attempts", '"count": 2')


async def test_a_key_right_behind_a_move_acts_on_the_event_moved_to(receiver, watch, clipboard):
    for id, n in (("a", 1), ("a", 2), ("b", 3)):
        post(receiver.url, token(notification(id, n=n)))
    async with watch() as user:
        await user.sees('"n": 3')
        await user.press("enter", "K", "]", "y")
        await user.until(lambda: clipboard)
    assert json.loads(clipboard[0])["notification"]["data"]["n"] == 2
