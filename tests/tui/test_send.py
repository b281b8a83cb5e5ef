import json

from hookwell.senders import samples, scenarios


async def test_a_sample_is_found_previewed_and_sent(watch):
    async with watch(size=(80, 24)) as user:
        await user.sees("● up")
        await user.press("s", *"refund epoch")
        await user.sees('"credits": -5000', without=["github/"])
        await user.press("enter")
        await user.sees("✓ checkout.refunded")


async def test_an_edited_sample_keeps_its_sender_and_name_and_goes_to_the_target(watch, app):
    async with watch() as user:
        await user.sees("● up")
        await user.press("s", *"github/push", "tab", *app.url, "ctrl+e")
        await user.sees("Edit push", "None yet")
        await user.press(*'"mine": 1,', "ctrl+s")
        await user.sees("✓ 200", "thanks")
        await user.press("ctrl+s")
        await user.until(lambda: len(app.received) == 2)
    first, second = app.received
    assert (first.headers["X-GitHub-Event"], json.loads(first.body)["mine"]) == ("push", 1)
    assert first.headers["X-GitHub-Delivery"] != second.headers["X-GitHub-Delivery"]


async def test_a_scenario_is_previewed_and_all_its_events_are_sent(receiver, watch):
    async with watch() as user:
        await user.sees("● up")
        await user.press("s")
        await user.sees("^e Edit")
        await user.type("epoch checkout scenario")
        await user.sees("paid, then refunded", "▾ checkout.paid", without=["^e Edit"])
        await user.press("enter")
        await user.sees("✓ checkout.paid", "✓ checkout.refunded")
    assert len({event.resource_id for event in receiver.events()}) == 1


def test_no_scenario_has_a_samples_name():
    """The dialog tells them apart by name."""
    assert not scenarios.catalog().keys() & samples.catalog().keys()
