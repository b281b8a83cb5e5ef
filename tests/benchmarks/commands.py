"""Whole commands, from start to exit, on a small input and a large one."""

import json
import subprocess
import time
from functools import partial

import jwt

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from tests.benchmarks import harness, stores, traffic
from tests.benchmarks.harness import cli, heading, ms, row, scratch, timed
from tests.deliveries import mac
from tests.support import App, post, until

STORES = 1000, 1_000_000
PAYLOADS = 1000, 5_000_000


def run():
    heading("Commands, on 1 kB and 5 MB of payload")
    _compare([_on_payload(size) for size in PAYLOADS])
    heading("Commands, with 1,000 and 1,000,000 events stored")
    _compare([_on_store(count) for count in STORES])


def _compare(results):
    small, large = results
    for label in small:
        row(label, ms(small[label]), ms(large[label]))


def _time(directory, *words, **options):
    return timed(partial(cli, directory, *words, **options))


def _verify(request):
    try:
        claims = jwt.decode(request.body, traffic.SECRET, ["HS256"], issuer="epoch-fm-api")
    except jwt.InvalidTokenError:
        return 401, {}, b""
    return (200 if claims.get("sub") == "hookwell-local" else 401), {}, b""


def _on_payload(size):
    plots = [{"id": traffic.new_id(), "area": number / 7} for number in range(size // 70)]
    text = json.dumps(traffic.notification() | {"id": "one", "data": {"plots": plots}})
    with scratch() as directory, harness.hookwell(directory, "--quiet") as server:
        (file := directory / "payload.json").write_text(text)
        times = {"send": _time(directory, "send", file, "--new-id")}

        now = str(int(time.time()))
        signature = mac(traffic.SECRET, f"{now}:{text}", "sha512").hex()
        post(server.url, text, {"X-Acme-Signature": signature, "X-Acme-Timestamp": now})
        learn = "learn", "one", "--name", "acme"
        times["learn"] = _time(directory, *learn, input=traffic.SECRET.encode())
        times["show"] = _time(directory, "show", "one")

        with (har := directory / "events.har").open("wb") as output:
            cli(directory, "export", "--format", "har", stdout=output)
        times["import, from HAR"] = timed(lambda: cli(directory / traffic.new_id(), "import", har))

        app = App().start()
        app.answer = _verify
        times["check, by answers alone"] = _time(directory, "check", app.url, "--event", file)
        app.stop()
    return times


def _on_store(count):
    with stores.borrowed(count) as directory, harness.hookwell(directory, "--quiet"):
        address = until(lambda: Address.published(Directory(directory)))
        remote = {"HOOKWELL_CONTROL_URL": address.control, "HOOKWELL_CONTROL_TOKEN": address.token}
        listing = "list", "-n1000", "--json"
        remotely = partial(
            subprocess.check_output, [harness.HOOKWELL, *listing], env=harness.ENVIRONMENT | remote
        )
        return {
            "list -n 1000 --json": _time(directory, *listing),
            "the same, through HOOKWELL_CONTROL_URL": timed(remotely),
            "wait, for an event that is there": _time(directory, "wait", "event:checkout.paid"),
            "audit, of stored events": _time(directory, "audit", "sender:epoch", check=False),
        }
