"""Seeing why the user's app failed, and sending it the event again."""

import json
import sys
from contextlib import nullcontext

import pytest

from hookwell.config.destination import Target
from hookwell_tui.detail import answers
from tests.support import OTHER_SECRET, notification, post, token, verify
from tests.tui.conftest import TRACEBACK, deliver


def needs_plots(request):
    data = verify(request.body)["notification"]["data"]
    if "plots" in data:
        return 200, {}, json.dumps({"saved": data["plots"]}).encode()
    return 500, {"X-Request-Id": "r-17", "Set-Cookie": "session=private"}, TRACEBACK


@pytest.fixture
def failed(receiver, app):
    app.answer = needs_plots
    receiver.control.set_forward(Target(to=app.url))
    post(receiver.url, token(notification("a", "farm.created", crop="cocoa")))


@pytest.mark.usefixtures("failed")
async def test_the_error_and_the_data_are_in_view_at_once_on_a_small_screen(watch):
    async with watch(size=(80, 24)) as user:
        await user.sees("✗ Your app   500", "KeyError: 'plots'", '"crop": "cocoa"')
        assert user.place("✗ Your app")[1] < user.place("✓ Signature")[1]
        assert "By event" not in user.screen()
        await user.press("left")
        await user.sees("By event", "✗ App errors")


@pytest.mark.usefixtures("failed")
async def test_the_answer_has_its_own_tab_which_stays_chosen(receiver, watch, clipboard):
    async with watch() as user:
        await user.sees("6 Your app 500")
        await user.click(offset=user.place("6 Your app"))
        await user.sees('plots = data["plots"]', "2 frames in libraries", without=["views.py"])
        await user.sees("X-Request-Id: r-17", "Set-Cookie: ***")
        await user.press("enter", "down", "down", "down", "y")
        await user.until(lambda: clipboard == [TRACEBACK.decode()])
        deliver(receiver, "farm.mapped", plots=3)
        await user.sees("1 new")
        await user.press("J")
        await user.sees('"saved": 3', "✓ Your app", without=["X-Request-Id"])


@pytest.mark.usefixtures("failed")
async def test_a_fixed_app_gets_the_event_again_and_one_key_repeats_that(app, watch):
    async with watch() as user:
        await user.sees("✗ App errors")
        await user.press("6", "r", "enter")
        await user.sees("Replayed farm.created")
        app.answer = lambda request: (202, {}, b"fixed")
        await user.press(".")
        await user.sees("✓ Your app   202", "it failed before", without=["✗ App errors"])
        await user.until(lambda: user.line("▾ ✓ 202"))
        assert user.place("▾ ✓ 202")[1] < user.place("▾ ✗ 500")[1]
    assert app.ids() == ["a"] * 3


@pytest.mark.usefixtures("failed")
async def test_the_editor_stays_open_and_its_draft_survives_escape(app, watch):
    async with watch(size=(120, 40)) as user:
        await user.sees("✗ App errors")
        await user.press("e")
        await user.sees('8      "data": {', "KeyError: 'plots'")
        await user.press(*'"plots": 2', "ctrl+s")
        await user.sees("not valid JSON", "line 9")
        await user.press("escape", "e")
        await user.sees('{"plots": 2', "edited")
        await user.press("up", "end", ",", "ctrl+s")
        await user.sees('"saved": 2', "edited replay", "^s Send")
        await user.press("ctrl+r")
        await user.sees('"data": {', without=['{"plots": 2'])
        await user.press("escape", ".")
        await user.sees("✗ Your app   500", "(edited: 200)", "farm.created, edited")
    sent = [verify(request.body)["notification"]["data"].get("plots") for request in app.received]
    assert sent == [None, 2, 2]


@pytest.mark.usefixtures("failed")
async def test_the_users_own_editor_is_one_key_away(watch, monkeypatch, tmp_path):
    script = tmp_path / "edit.py"
    script.write_text(
        "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
        "file.write_text(file.read_text().replace('cocoa', 'coffee'))"
    )
    async with watch() as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)  # There is no terminal to hand over.
        await user.sees("✗ App errors")
        monkeypatch.setenv("VISUAL", "false")
        await user.press("e", "ctrl+o")
        await user.sees("Set $EDITOR", '"cocoa"')
        monkeypatch.setenv("VISUAL", f"{sys.executable} {script}")
        await user.press("ctrl+o")
        await user.sees('"crop": "coffee"', without=["Set $EDITOR"])


async def test_a_bulk_replay_counts_and_gives_advice_that_works_here(receiver, watch, app):
    app.answer = needs_plots
    deliver(receiver, "bad")
    post(receiver.url, token(secret=OTHER_SECRET))
    deliver(receiver, "good", "good", plots=1)
    async with watch() as user:
        await user.sees("All events · 4", "● up")
        await user.press("r", *app.url, "tab", "tab", "space", "enter")
        await user.sees("4 replays: 2 got a 2xx, 1 failed, 1 skipped.", "Verbatim", without=["--"])


async def test_the_forward_url_is_set_and_a_blocker_skipped_without_a_restart(
    receiver, watch, stopped_app
):
    async with watch(size=(120, 40)) as user:
        await user.sees("● up")
        await user.press("a", *stopped_app.url, "enter")
        await user.sees("Forwarding to")
        for id in "ab":
            post(receiver.url, token(notification(id, f"event.{id}")))
        await user.sees("✗ down 2 waiting", "APP DOWN")
        await user.press("a")
        await user.sees("Skip event.a", "Drop the 2 waiting events")
        await user.press("down", "enter")
        await user.sees("✗ down 1 waiting", "✗ App errors")
        stopped_app.start()
        await user.sees("✓ up", "✓ Your app", without=["APP DOWN", "waiting"])
    assert stopped_app.ids() == ["b"]


@pytest.mark.usefixtures("failed")
async def test_the_tab_says_when_it_leaves_older_answers_out(watch, monkeypatch):
    monkeypatch.setattr(answers, "MAX_SHOWN", 2)
    async with watch(size=(190, 60)) as user:
        await user.press("6")
        await user.sees("▾ ✗ 500", without=["the latest 2 answers"])
        await user.press("r", "enter")
        await user.sees("the latest 2 answers")
