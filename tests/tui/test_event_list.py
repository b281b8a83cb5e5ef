import json
import re
import threading

import pytest

from hookwell_tui.events import window
from tests.support import notification, post, token
from tests.tui.conftest import deliver


async def test_the_list_follows_until_the_user_moves(receiver, watch):
    deliver(receiver, "first", "second")
    async with watch() as user:
        await user.sees('"second"', "following")
        deliver(receiver, "third")
        await user.sees('"third"')
        await user.press("k")
        await user.sees('"second"', "paused")
        deliver(receiver, "fourth", "fifth")
        await user.sees("↓ 2 new", '"second"')
        await user.press("G")
        await user.sees('"fifth"', "following")


async def test_every_event_is_reached_through_a_window_smaller_than_the_store(
    receiver, watch, monkeypatch
):
    monkeypatch.setattr(window, "RADIUS", 6)
    deliver(receiver, *(f"e{n:02}" for n in range(20)))
    async with watch() as user:
        await user.sees('"e19"')
        await user.press("home")
        for number in range(20):
            await user.sees(f'"e{number:02}"')
            await user.press("down")
        await user.sees("following")


@pytest.mark.usefixtures("many_events")
async def test_the_scroll_bar_covers_all_events_and_can_be_clicked(watch):
    def thumb():
        return [y for y in range(3, 8) if user.screen().split("\n")[y][78] == "┃"]

    async with watch(size=(80, 24)) as user:
        await user.sees('"odd.e59"')
        rows = user.app.main_screen.events.rows
        await user.until(lambda: thumb() == [2 + rows])
        await user.click(offset=(78, 3 + rows // 2))
        await user.until(lambda: re.search(r'"(even|odd).e[23]\d"', user.screen()))
        assert 3 < thumb()[0] < 2 + rows
        await user.press("home")
        await user.sees('"even.e00"')
        assert thumb() == [3]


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


async def test_a_move_while_another_group_loads_does_not_keep_the_old_rows(
    receiver, watch, monkeypatch
):
    deliver(receiver, "aaa", "aaa", "bbb")
    release, fetch = threading.Event(), window.WindowQuery.fetch
    async with watch() as user:
        await user.sees("All events · 3")
        await user.press("left", "down")
        await user.sees('"aaa"')
        monkeypatch.setattr(
            window.WindowQuery,
            "fetch",
            lambda *args, **named: release.wait(30) and fetch(*args, **named),
        )
        await user.press("down", "enter", "up", "C")
        await user.sees("still loading")
        release.set()
        await user.sees("bbb · 1", '"bbb"')


async def test_a_key_typed_straight_after_a_move_acts_on_the_new_selection(
    receiver, watch, clipboard
):
    for id, n in (("a", 1), ("a", 2), ("b", 3)):
        post(receiver.url, token(notification(id, n=n)))
    async with watch() as user:
        await user.sees('"n": 3')
        await user.press("enter", "K", "]", "y")
        await user.until(lambda: clipboard)
    assert json.loads(clipboard[0])["notification"]["data"]["n"] == 2
