import gzip
import json
import re
import threading

import pytest

from hookwell.config.directory import Directory
from hookwell.filters import SQL_FUNCTIONS
from hookwell_tui.events import window
from tests.support import OTHER_SECRET, begin, notification, post, token, token_with_data
from tests.tui.conftest import deliver, watching


async def test_the_empty_screen_says_where_to_point_and_offers_samples(receiver, watch):
    async with watch(size=(80, 24)) as user:
        await user.sees(f"Point your sender at {receiver.url}", "● up")
        await user.press("/", "enter")
        await user.sees("All events · 6", "parcel.ingest.failed")


async def test_groups_nest_and_count_live(receiver, watch):
    deliver(receiver, "dds.record.created")
    receiver.respond(500, when="event:*.ready")
    async with watch() as user:
        await user.sees("dds.record.created")
        deliver(receiver, "dds.report.ready", "dds.report.ready")
        post(receiver.url, token(secret=OTHER_SECRET))
        post(receiver.url, method="GET")
        await user.until(lambda: re.search(r"▾ dds +!2  3•", user.screen()))
        await user.sees("✗ Rejected", "· Probes", "All events · 4")

        await user.press("left", "end")
        await user.sees("dds.report.ready · 2")
        await user.until(lambda: re.search(r"report\.ready +!2  2 ", user.screen()))  # Read now.
        await user.press("up", "up", "space")
        await user.sees("▸ dds", without=["   record.created"])


async def test_a_second_sender_adds_a_level_and_a_picker_regroups(receiver, watch):
    receiver.send("checkout.paid", subscription="sub-9")
    receiver.send("github/push")
    async with watch() as user:
        await user.sees("▾ epoch", "▾ github")
        for mode, label in [
            ("sender", "github"),
            ("namespace", "billing"),
            ("resource type", "checkout"),
            ("resource", "example-org/storefront"),
            ("subscription", "sub-9"),
        ]:
            await user.press("b")
            await user.sees("Group by", "What it came through")
            await user.press("down", "enter")
            await user.sees(f"By {mode} ", f"│ {label} ")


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
    monkeypatch.setattr(window, "REACH", 6)
    deliver(receiver, *(f"e{n:02}" for n in range(20)))
    async with watch() as user:
        await user.sees('"e19"')
        await user.press("home")
        for number in range(20):
            await user.sees(f'"e{number:02}"')
            await user.press("down")
        await user.sees("following")


async def test_the_mouse_selects(receiver, watch):
    deliver(receiver, "first", "second")
    async with watch() as user:
        await user.sees('"second"')
        await user.click("EventList", offset=(10, 2))
        await user.sees('"first"')
        await user.click("GroupTree", offset=(10, 3))
        await user.sees("second · 1")


async def test_the_timeline_shows_a_stall_the_giving_up_and_the_gaps(receiver, watch):
    receiver.respond("hang,500,200")
    async with watch() as user:
        await user.press("3")
        with begin(receiver.url, token("a")):
            await user.sees("stall…", "▶ stalling (hang)", "FAULTS ON  hang,500,200")
        await user.sees("the sender gave up after")
        for _ in range(3):
            post(receiver.url, token("a"))
        await user.sees("timeout 500 200 dup", " later", "answered 200, duplicate")


async def test_a_rejection_is_explained_check_by_check(receiver, watch):
    post(receiver.url, token(iss="mallory"))
    async with watch() as user:
        await user.sees("Payload untrusted", "✗ Signature  wrong-issuer")
        await user.press("2")
        await user.sees("✓ Signature", "✗ Issuer", "· Times", "Expires")


async def test_values_are_as_sent_and_senders_text_stays_text(receiver, watch):
    data = '{"event": "[/x] [b]\\u001b[2J", "price": 1.10, "town": "Soubr\\u00e9", "n": NaN}'
    post(receiver.url, token_with_data(data))
    async with watch() as user:
        await user.sees("[/x] [b]\\x1b[2J", '"price": 1.10', '"Soubré"', '"n": NaN')
        await user.press("enter", *"/2J", "enter", "=")
        await user.sees("A filter cannot test this")
        await user.press("D")
        await user.sees("Delete [/x] [b]\\x1b[2J")
        assert "\x1b" not in user.screen()


async def test_binary_is_shown_as_hex(receiver, watch):
    post(receiver.url, gzip.compress(token()), {"Content-Encoding": "gzip"})
    async with watch(size=(80, 24)) as user:
        await user.sees("thing.happened", "Payload")
        await user.press("5")
        await user.sees("0000  1f 8b 08")


async def test_the_payload_folds_searches_and_copies(receiver, watch, clipboard):
    deliver(receiver, "a", plots=[{"id": 1}, {"id": 2, "crop": 'co"coa'}])
    async with watch() as user:
        await user.sees('"plots": [')
        await user.press("enter", "g", "down", "space")
        await user.sees("lines }", without=['"plots"'])
        await user.type("/COA")
        await user.press("enter", "y", "Y", "up", "up", "y")
        await user.until(lambda: len(clipboard) == 3)
    assert clipboard[:2] == ['co"coa', "data.plots.1.crop"]
    assert json.loads(clipboard[2]) == {"id": 2, "crop": 'co"coa'}


async def test_the_end_of_a_large_payload_can_be_seen(receiver, watch):
    deliver(receiver, "a", rows=list(range(50_000)), text="x" * 2_000_000 + " the end")
    async with watch() as user:
        await user.sees('"rows": [')
        await user.press("enter")
        await user.type("/end")
        await user.sees('end"', '"iss"', "1 of 1 · data.text")


async def test_two_events_or_two_attempts_are_compared(receiver, watch):
    for id, count in (("a", 1), ("b", 2), ("b", 3)):
        post(receiver.url, token(notification(id, count=count)))
    async with watch() as user:
        await user.sees('"count": 2')
        await user.press("d")
        await user.sees("from attempt 1", "data.count: 2 → 3")
        await user.press("escape", "]")
        await user.sees("attempt 2 of 2", '"count": 3')
        await user.press("m", "up", "d")
        await user.sees("data.count: 2 → 1", "with ids or times", without=["notification.id"])
        await user.press("i")
        await user.sees("notification.id: b → a", without=["with ids or times"])


async def test_the_filter_applies_completes_and_explains_as_it_is_typed(receiver, watch):
    deliver(receiver, "alpha", "beta", crop="cocoa")
    async with watch() as user:
        await user.sees('"beta"')
        await user.type("/ev")
        await user.press("tab", "a", "tab")
        await user.sees("event:alpha", "1 matching", '"alpha"')
        await user.type(" data.c")
        await user.sees("data.crop:")
        await user.press("tab", "tab")
        await user.sees("data.crop:cocoa")
        await user.type(" stat:x")
        await user.sees("^^^^", "Did you mean state?", "1 matching")
        await user.press("escape")
        await user.sees("All events · 2")


async def test_the_start_of_a_name_matches_and_tab_steps_through_the_rest(receiver, watch):
    deliver(receiver, "dds.created", "dds.ready", "other")
    async with watch() as user:
        await user.sees('"other"')
        await user.type("/event:dds")
        await user.sees("2 matching")
        await user.press("tab", "tab")
        await user.sees("/ event:dds.ready", "1 matching")
        await user.press(*["backspace"] * 6, "enter")
        await user.sees("/ event:dds*", "2 matching")


async def test_a_slow_filter_blocks_no_typing_and_gives_way_to_the_next(
    receiver, watch, monkeypatch
):
    release, slow_calls = threading.Event(), []

    def slow(payload, data_path, field, wanted, exact):
        slow_calls.append(wanted)
        return not release.wait(30)

    monkeypatch.setitem(SQL_FUNCTIONS, "field_matches", slow)
    deliver(receiver, "alpha", n=1)
    async with watch() as user:
        await user.sees('"alpha"')
        await user.type("/data.n:1")
        await user.until(lambda: slow_calls)
        await user.press("ctrl+u", *"alp")
        await user.sees("/ alp", "searching…")
        release.set()
        await user.sees("1 matching")


async def test_it_says_when_the_receiver_stops_stays_usable_and_reconnects(serve, data):
    server = serve()
    post(server.url, token())
    async with watching(Directory(data)) as user:
        await user.sees("● up", "thing.happened")
        server.kill()
        await user.sees("○ down", "is not running")
        await user.press("p")
        await user.sees("★ Pinned")
        post(serve().url, token(notification(event="back.again")))
        await user.sees("● up", "back.again", without=["is not running"])


@pytest.mark.parametrize("size", [(80, 24), (120, 40), (200, 60)])
async def test_what_must_always_be_in_view_is(receiver, watch, size):
    receiver.respond("500,200", lasts="1h")
    deliver(receiver, "alpha")
    async with watch(size=size) as user:
        await user.type("/alp")
        await user.press("enter", "z")
        await user.sees(receiver.url, "● up", "/s", "FAULTS ON  500,200", "/ alp", "q Quit")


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
            window.WindowQuery, "fetch", lambda *args: release.wait(30) and fetch(*args)
        )
        await user.press("down", "enter", "up", "C")
        await user.sees("still loading")
        release.set()
        await user.sees("bbb · 1", '"bbb"')


async def test_a_short_last_value_folds_the_object_around_it(receiver, watch):
    deliver(receiver, "a", n=1)
    async with watch() as user:
        await user.sees('"n": 1')
        await user.press("enter", *'/"n"', "enter", "space")
        await user.sees('"data": { ▸ 2 lines }')


async def test_a_tiny_terminal_is_survived(receiver, watch):
    deliver(receiver, "alpha")
    async with watch() as user:
        await user.sees('"alpha"', "● up")
        for size, text in (((30, 8), "Hookwell"), ((10, 4), "Hook"), ((120, 40), "By event")):
            await user.pilot.resize_terminal(*size)
            await user.sees(text)
        await user.sees('"event": "alpha"')
