import hmac
import json
from pathlib import Path

import pytest

from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.senders.keyring import Secret
from hookwell_tui.dialogs.faults import PRESETS
from tests.support import OTHER_SECRET, notification, post, token
from tests.tui.conftest import watching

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


async def test_a_secret_is_masked_and_recovers_rejected_events(receiver, watch):
    post(receiver.url, token(secret=OTHER_SECRET))
    async with watch() as user:
        await user.sees("✗ Rejected")
        await user.press("S")
        await user.sees("signing secret")
        await user.type(OTHER_SECRET)
        await user.sees("•••••", without=[OTHER_SECRET[-8:]])
        await user.press("enter")
        await user.sees("Recovered 1", "↻ thing.happened", without=["✗ Rejected", "untrusted"])


async def test_the_secret_dialog_says_why_a_signature_does_not_match(receiver, watch):
    receiver.control.enter_secret(Secret(OTHER_SECRET), "stripe")
    signature = hmac.digest(OTHER_SECRET.encode(), b"{}", "sha256").hex()
    post(
        receiver.url,
        b"{}",
        {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": "ping"},
    )
    async with watch() as user:
        await user.sees("✗ Signature  bad-signature", "● up")
        await user.press("S")
        await user.sees("It matches your Stripe", "github")


async def test_an_unknown_sender_is_learned_without_a_restart(serve, data):
    server, body = serve(), b'{"id": "evt_1", "type": "order.paid"}'
    signature = hmac.digest(OTHER_SECRET.encode(), body, "sha256").hex()
    async with watching(Directory(data), sources=Sources(file=Path("hookwell.toml"))) as user:
        post(server.url, body, {"X-Acme-Signature": signature})
        await user.sees("? Unknown senders", "L Learn", "● up")
        await user.press("L", *"acme", "enter", *"wrong", "enter")
        await user.sees("No scheme matches")
        await user.press("ctrl+u", *OTHER_SECRET, "enter")
        await user.sees("[senders.acme]", "Save and recover", without=[OTHER_SECRET[-8:]])
        await user.press("enter")
        await user.sees("↻ order.paid", "it matches acme's secret", without=["Unknown senders"])

        post(f"{server.url}/cron", b'{"event": "tick"}')
        await user.sees("✗ Signature  unsigned")
        await user.press("L", *"cron", "tab", "tab", "space", "enter")
        await user.sees('verify = "none"')
        await user.press("enter")
        await user.sees("↻ tick", "cron does not sign")


async def test_saving_never_overwrites(watch):
    async with watch() as user:
        await user.sees('"my.second"')
        for outcome in ("Saved my.second-second.json", "already exists"):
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


async def test_deleting_needs_confirmation_and_spares_pinned_events(receiver, watch):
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


@pytest.mark.parametrize(
    ("key", "option", "selected", "done"),
    [
        ("w", "The raw body", "second.bin", "Saved my"),
        ("f", "Always 500", "▌Always", "FAULTS ON  500 "),
    ],
)
async def test_one_click_selects_an_option_and_two_submit(watch, key, option, selected, done):
    async with watch() as user:
        await user.sees('"my.second"', "● up")
        await user.press(key)
        await user.sees(option)
        await user.click(offset=user.place(option))
        await user.sees(selected, "esc Cancel")
        await user.click(offset=user.place(option), times=2)
        await user.sees(done)


@pytest.mark.parametrize("running", [True, False])
async def test_the_secret_dialog_replaces_a_subscriptions_own_secret(serve, data, running):
    server, directory = serve(), Directory(data)
    Control.find(directory).enter_secret(Secret("x" * 40), "epoch", "sub-7")
    post(server.url, token(secret=OTHER_SECRET, sub="sub-7"))
    if not running:
        server.kill()
    async with watching(directory) as user:
        await user.sees("✗ Signature  bad-signature", "● up" if running else "○ down")
        await user.press("S", *OTHER_SECRET, "enter")
        await user.sees("Recovered 1 event")
