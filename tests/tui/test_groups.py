import re

import pytest

from hookwell_tui.groups import grouping, pane
from tests.support import OTHER_SECRET, post, token
from tests.tui.conftest import deliver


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
        await user.until(
            lambda: re.search(r"report\.ready +!2  2 ", user.screen())
        )  # No longer unread.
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
            await user.sees("Group by", "The subscription it came")
            await user.press("down", "enter")
            await user.sees(f"By {mode} ", f"│ {label} ")


@pytest.mark.usefixtures("many_events")
async def test_counts_are_exact_and_those_in_the_tree_follow_the_filter(watch):
    async with watch() as user:
        await user.press(*"/data.n:>8", "enter")
        await user.sees("All events · 51 matching", without=["e08 "])
        await user.until(lambda: re.search(r"▾ even +25 ", user.screen()))
        await user.press("left", "down")
        await user.sees("even.* · 25 matching")


async def test_the_tree_says_when_it_leaves_groups_out(receiver, watch, monkeypatch):
    for module in (grouping, pane):
        monkeypatch.setattr(module, "MAX_GROUPS", 3)
    deliver(receiver, "a")
    async with watch() as user:
        await user.sees("All events · 1", without=["only the"])
        deliver(receiver, "b", "c")
        await user.sees("only the first 3")
        await user.press("b", "b", "b", "b", "b", "enter")
        await user.sees("By resource", "only the latest")
