import re
import threading

import pytest

from hookwell.filters import SQL_FUNCTIONS
from hookwell_tui import scan
from hookwell_tui.events import window
from tests.support import PATIENCE, notification, post, token
from tests.tui.conftest import deliver


@pytest.mark.usefixtures("many_events")
async def test_clearing_a_filter_keeps_the_event_among_its_neighbours(watch):
    async with watch(size=(120, 40)) as user:
        await user.sees('"odd.e59"')
        await user.press(*"/data.n:<22 event:odd*", "enter")
        await user.sees('"odd.e21"')
        await user.press("escape")
        await user.sees("All events · 60", '"odd.e21"', "✓ even.e20", "✓ even.e22", "paused")


async def test_one_key_shows_related_events_and_one_filters_on_a_value(receiver, watch):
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


async def test_a_slow_filter_blocks_no_typing_and_is_cancelled_by_the_next(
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


@pytest.mark.parametrize("max_matches", [100, 2], ids=["few matches", "many matches"])
async def test_new_matches_are_listed_and_counted_while_older_events_are_rescanned(
    receiver, watch, monkeypatch, max_matches
):
    async def sees_count(count):
        await user.sees(f"All events · {count} matching")
        await user.until(lambda: re.search(rf"▌All events +{count}\b", user.screen()))

    blocked, release = threading.Event(), threading.Event()
    field_matches = SQL_FUNCTIONS["field_matches"]

    def slow_on_old_events(payload, *rest):
        if '"old"' in payload and not release.is_set():
            blocked.set()
            release.wait(PATIENCE * 2)
        return field_matches(payload, *rest)

    monkeypatch.setitem(SQL_FUNCTIONS, "field_matches", slow_on_old_events)
    monkeypatch.setattr(scan, "RECENT_ATTEMPTS", 2)
    monkeypatch.setattr(scan, "MAX_MATCHES", max_matches)
    monkeypatch.setattr(window, "RADIUS", 100 if max_matches == 100 else 3)
    deliver(receiver, "old", other={"crop": "tea"})  # Only parsing can rule this one out.
    post(receiver.url, token(notification("first", "match", crop="tea")))
    deliver(receiver, *["match"] * 5, crop="tea")
    release.set()
    async with watch() as user:
        await user.press(*"/data.crop:tea", "enter")
        await sees_count(6)
        release.clear()
        try:
            deliver(receiver, "brand.new", crop="tea")
            await user.until(blocked.is_set)
            deliver(receiver, "newer.still", crop="tea")
            await sees_count(8)
            await user.sees("✓ newer.still")
        finally:
            release.set()
        receiver.control.clear("id:first")
        await sees_count(7)
