import gzip
import json

import pytest

from hookwell_tui.detail import facts
from tests.support import begin, notification, post, token, token_with_data
from tests.tui.conftest import deliver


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
        await user.sees("You can't filter by this")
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


async def test_a_short_last_value_folds_the_object_around_it(receiver, watch):
    deliver(receiver, "a", n=1)
    async with watch() as user:
        await user.sees('"n": 1')
        await user.press("enter", *'/"n"', "enter", "space")
        await user.sees('"data": { ▸ 2 lines }')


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


async def test_a_changed_payload_and_an_audit_finding_appear_in_the_verdict(receiver, watch):
    receiver.respond("500,200")
    for count in (1, 2):
        post(receiver.url, token(notification("a", count=count)))
    async with watch(size=(80, 24)) as user:
        await user.sees("! Changed    2 payloads", "Audit      same-payload", "Payload ≠2")
        await user.sees("✓ Signature   ✓ Attempts", '"count": 2')


@pytest.mark.usefixtures("two_events")
async def test_dragging_selects_text_and_ctrl_c_then_copies_it(watch, clipboard):
    async with watch() as user:
        await user.sees('"Something happened"')
        x, y = user.place('Something happened"')
        await user.pilot.mouse_down(offset=(x, y))
        await user.pilot.hover(offset=(x + 8, y))
        await user.pilot.mouse_up(offset=(x + 8, y))
        await user.sees("Copy the selection")
        await user.press("ctrl+c")
        await user.sees("Copied the selection")
    assert clipboard == ["Something"]


async def test_an_event_with_one_attempt_can_have_an_audit_finding(receiver, watch):
    receiver.respond(302, when="path:/old", headers={"Location": "/new"})
    post(f"{receiver.url}/old", token())
    post(f"{receiver.url}/new", method="GET")
    async with watch() as user:
        await user.sees("Audit      redirect", "It followed a 302")


async def test_attempts_before_the_timeline_can_be_shown_and_compared(receiver, watch, monkeypatch):
    monkeypatch.setattr(facts, "LAST_ATTEMPTS", 2)
    for count in (1, 2, 2, 2):
        post(receiver.url, token(notification("a", count=count)))
    async with watch() as user:
        await user.sees("attempt 1 of 4", '"count": 1')
        await user.press("]", "3")
        await user.sees("attempt 2 of 4", "2 earlier attempts")
        await user.press("d")
        await user.sees("from attempt 1", "data.count: 1 → 2")
