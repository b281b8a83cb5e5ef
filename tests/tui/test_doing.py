import json
from pathlib import Path

import pytest
from textual.events import Key

from hookwell_tui import keys
from hookwell_tui.dialogs.faults import PRESETS
from tests.support import OTHER_SECRET, notification, post, token, verify


@pytest.fixture
def two_events(receiver):
    for id in ("first", "second"):
        post(receiver.url, token(notification(id, f"my.{id}")))


pytestmark = pytest.mark.usefixtures("two_events")


@pytest.mark.parametrize(("position", "preset"), list(enumerate(PRESETS.values())))
async def test_each_preset_sets_its_rule_and_one_key_ends_it(receiver, watch, position, preset):
    async with watch(size=(80, 24)) as user:
        await user.press("f")
        await user.sees("Fail twice")
        await user.press(*["down"] * position, "enter")
        await user.sees("FAULTS ON")
        assert [status.rule for status in receiver.control.status().rules] == [preset]
        await user.press("x")
        await user.sees("Faults are off", without=["FAULTS ON"])


async def test_a_typed_plan_for_the_selected_group(receiver, watch):
    async with watch() as user:
        await user.sees("▾ my")
        await user.press("left", "down", "f")
        await user.sees("[x] Only for event:my.*")
        await user.press(*"41x", "enter")
        await user.sees("Bad plan")
        await user.press("backspace", "8", "enter")
        await user.sees("FAULTS ON  418 when event:my.*")
    assert post(receiver.url, token(notification(event="my.third"))).status == 418
    assert post(receiver.url, token()).status == 200


async def test_a_sample_is_sent(receiver, watch):
    async with watch() as user:
        await user.press("s")
        await user.sees("Send a sample")
        await user.press(*"refund", "enter")
        await user.sees("✓ accepted  checkout.refunded")


async def test_a_secret_is_masked_and_recovers(receiver, watch):
    post(receiver.url, token(secret=OTHER_SECRET))
    async with watch() as user:
        await user.sees("✗ Rejected")
        await user.press("S")
        await user.sees("signing secret")
        await user.type(OTHER_SECRET)
        await user.sees("•••••", without=[OTHER_SECRET[-8:]])
        await user.press("enter")
        await user.sees("Recovered 1", "↻ recovered", without=["✗ Rejected", "untrusted"])


async def test_a_crash_report_shows_no_local_variable(watch, capsys, monkeypatch):
    def crash(self):
        typed = OTHER_SECRET
        raise RuntimeError(len(typed))

    monkeypatch.setattr("hookwell_tui.workbench.Workbench.action_mark", crash)
    with pytest.raises(RuntimeError):
        async with watch() as user:
            await user.press("m")
    report = "".join(capsys.readouterr())
    assert "RuntimeError" in report
    assert OTHER_SECRET[:12] not in report


async def test_a_replay_shows_the_apps_error_as_plainly_as_a_rejection(receiver, watch, app):
    app.answer = lambda request: (500, {}, b"KeyError: 'plots'")
    async with watch() as user:
        await user.sees('"my.second"')
        await user.press("r")
        await user.sees("Copies at once")
        await user.press(*app.url, "enter")
        await user.sees("✗ App errors", "→✗app", "│ KeyError: 'plots'")
    assert app.ids() == ["second"]


async def test_a_replay_can_be_edited_first(receiver, watch, app):
    async with watch() as user:
        await user.sees('"my.second"')
        await user.press("r")
        await user.sees("Copies at once")
        await user.press(*app.url, "tab", "tab", "space")
        editor = user.app.screen.query_one("TextArea")
        editor.text = editor.text.replace("Something", "Nothing")
        await user.press("ctrl+s")
        await user.until(lambda: app.received)
    assert verify(app.received[0].body)["notification"]["message"] == "Nothing happened"


async def test_saving_never_overwrites(watch):
    async with watch() as user:
        await user.sees('"my.second"')
        for outcome in ("Saved my.second-second.json", "exists already"):
            await user.press("w")
            await user.sees("Save to a file")
            await user.press("enter")
            await user.sees(outcome)
    assert json.loads(Path("my.second-second.json").read_text())["id"] == "second"


async def test_the_payload_and_a_curl_command_are_copied(receiver, watch, clipboard):
    async with watch() as user:
        await user.sees('"my.second"', "● up")
        await user.press("y")
        await user.sees("Copied the payload")
        await user.press("c")
        await user.sees("Copied a curl command")
    assert json.loads(clipboard[0])["notification"]["id"] == "second"
    assert receiver.url in clipboard[1]


async def test_deleting_takes_a_yes_and_spares_pinned_events(receiver, watch):
    async with watch() as user:
        await user.sees('"my.second"')
        for key in ("D", "delete", "C"):
            await user.press(key)
            await user.sees("Are you sure?")
            await user.press("enter")
            await user.sees(without=["Are you sure?"])
        assert len(receiver.events()) == 2

        await user.press("p")
        await user.sees("★ Pinned")
        await user.press("C")
        await user.sees("Delete the 1 event")
        await user.press("y")
        await user.sees("Deleted 1 event")
        assert [event.id for event in receiver.events()] == ["second"]

        await user.press("p")
        await user.sees(without=["★ Pinned"])
        await user.press("D")
        await user.sees("Are you sure?")
        await user.press("y")
        await user.sees("Nothing has arrived yet")


async def test_the_theme_is_switched_from_the_palette_and_remembered(watch):
    async with watch() as user:
        await user.press("ctrl+p", *"theme")
        await user.sees("Switch between dark and light", without=["Delete this event"])
        await user.press("enter")
        await user.until(lambda: not user.app.current_theme.dark)
    async with watch() as user:
        assert not user.app.current_theme.dark


async def test_the_help_lists_every_key_and_q_quits(watch):
    async with watch(size=(120, 100)) as user:
        await user.press("question_mark")
        await user.sees(*(binding.tooltip for binding in keys.KEYS), "state:failing")
        await user.press("escape", "q")
    assert user.app.return_code == 0


async def test_keys_that_come_together_open_and_close_one_dialog(watch):
    async with watch() as user:
        await user.sees('"my.second"', "● up")
        for key in "fff":
            user.app.post_message(Key(key, key))
        await user.sees("Fail twice")
        for _ in range(2):
            user.app.post_message(Key("enter", None))
        await user.sees("FAULTS ON", without=["Fail twice"])
