import asyncio

import pytest
from textual.worker import WorkerFailed

from hookwell.config.directory import Directory
from hookwell_tui import keys
from hookwell_tui.commands.base import command
from hookwell_tui.main_screen import MainScreen
from tests.support import OTHER_SECRET, PATIENCE, notification, post, token
from tests.tui.conftest import deliver, watching


async def test_the_empty_screen_says_where_to_point_and_offers_samples(receiver, watch):
    async with watch(size=(80, 24)) as user:
        await user.sees(f"Point your sender at {receiver.url}", "● up")
        await user.press("/", "enter")
        await user.sees("All events · 6", "parcel.ingest.failed")


@pytest.mark.usefixtures("two_events")
@pytest.mark.parametrize("in_a_worker", [False, True])
async def test_a_crash_report_shows_no_local_variable(watch, capsys, monkeypatch, in_a_worker):
    crashed = asyncio.Event()

    def crash(self):
        typed = OTHER_SECRET
        crashed.set()
        raise RuntimeError(len(typed))

    @command
    async def crash_later(self):
        crash(self)

    monkeypatch.setattr(MainScreen, "action_mark", crash_later if in_a_worker else crash)

    async def press_and_crash():
        async with watch() as user:
            await user.press("m")
            await asyncio.wait_for(crashed.wait(), PATIENCE)

    with pytest.raises(WorkerFailed if in_a_worker else RuntimeError):
        await press_and_crash()
    report = "".join(capsys.readouterr())
    assert "RuntimeError" in report
    assert OTHER_SECRET[:12] not in report


@pytest.mark.usefixtures("two_events")
async def test_the_theme_is_switched_from_the_palette_and_remembered(watch):
    async with watch() as user:
        await user.press("ctrl+p", *"zzz", "pagedown", "enter")
        await user.sees("No command matches")
        await user.press("ctrl+u", *"theme")
        await user.sees("Switch between the dark", without=["Delete this event"])
        await user.press("enter")
        await user.until(lambda: not user.app.current_theme.dark)
    async with watch() as user:
        assert not user.app.current_theme.dark


@pytest.mark.usefixtures("two_events")
async def test_the_help_lists_every_key_and_q_quits(watch):
    async with watch(size=(120, 130)) as user:
        await user.press("?")
        await user.sees(*(binding.tooltip for binding in keys.KEYS), "state:failing")
        await user.press("escape", "q", *"jjjrs")
        await user.until(lambda: user.app.return_code == 0)


@pytest.mark.usefixtures("two_events")
async def test_keys_that_come_together_go_where_they_would_if_typed_slowly(receiver, watch):
    async with watch() as user:
        await user.sees('"my.second"', "● up")
        await user.type("/queue")
        await user.sees("/ queue", "nothing matches")
        # As keys of the main screen, this secret would delete an event and quit.
        await user.press("escape", "S", *f"Dyq{OTHER_SECRET}", "enter", "f", *"418", "enter")
        await user.sees("FAULTS ON  418", "All events · 2")
    assert post(receiver.url, token(secret=f"Dyq{OTHER_SECRET}")).status == 418


@pytest.mark.usefixtures("two_events")
async def test_the_footer_and_each_dialog_show_the_keys_that_apply(receiver, watch):
    async def offers(*keys, without):
        await user.until(lambda: all(key in user.footer() for key in keys))
        assert [key for key in without if key in user.footer()] == []

    async with watch(size=(80, 24)) as user:
        await offers("r Replay", "e Edit", "q Quit", without=["Repeat", "Diff", "esc"])
        post(receiver.url, token(secret=OTHER_SECRET))
        await offers("S Secret", "? Help", without=["e Edit"])
        await user.press("/")
        await offers("tab Complete", "↑ History", without=["q Quit", "Replay"])
        await user.press("escape", "enter")
        await offers("/ Search", "esc Back", "J K Event", without=["/ Filter"])
        await user.press("D")
        await user.sees("y Delete", "esc Cancel", without=["Replay", "enter"])
        await user.until(lambda: not user.app.main_screen.footer.line(0))
        await user.click(offset=user.place("y Delete"))
        await user.sees("All events · 2")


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
async def test_the_header_filter_and_footer_stay_visible(receiver, watch, size):
    receiver.respond("500,200", lasts="1h")
    deliver(receiver, "alpha")
    async with watch(size=size) as user:
        await user.type("/alp")
        await user.press("enter", "z")
        await user.sees(receiver.url, "● up", "/s", "FAULTS ON  500,200", "/ alp", "q Quit")


async def test_a_tiny_terminal_causes_no_crash(receiver, watch):
    deliver(receiver, "alpha")
    async with watch() as user:
        await user.sees('"alpha"', "● up")
        for size, text in (((30, 8), "Hookwell"), ((10, 4), "Hook"), ((120, 40), "By event")):
            await user.pilot.resize_terminal(*size)
            await user.sees(text)
        await user.sees('"event": "alpha"')


async def test_any_pane_zooms(receiver, watch):
    deliver(receiver, "alpha")
    panes = {"By event", "All events ·", "1 Payload"}
    async with watch(size=(120, 40)) as user:
        await user.sees(*panes, '"alpha"')
        for pressed, pane in [
            (["z"], "All events ·"),
            (["left"], "By event"),
            (["1"], "1 Payload"),
        ]:
            await user.press(*pressed)
            await user.sees(pane, without=panes - {pane})
        await user.press("z")
        await user.sees(*panes)


async def test_the_mouse_selects(receiver, watch):
    deliver(receiver, "first", "second")
    async with watch() as user:
        await user.sees('"second"')
        await user.click("EventList", offset=(10, 2))
        await user.sees('"first"')
        await user.click("GroupTree", offset=(10, 3))
        await user.sees("second · 1")
