"""Forward, replay, import, wait, the pytest fixture, and the emulator's fan-out."""

import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from hookwell.config.directory import Directory
from hookwell.emulator.client import EpochClient
from hookwell.testing import Hookwell
from tests.benchmarks import harness, traffic
from tests.benchmarks.harness import cli, heading, ms, row, scratch, timed, wrk
from tests.support import App, post, until

TESTS = 100


def run():
    heading("Your app and your tests")
    _forward_and_replay()
    _wait()
    _fixture()


def _forward_and_replay():
    tokens, dead = harness.tokens_file(), App()
    with scratch() as directory, harness.hookwell(directory, "--quiet") as server:
        alone = wrk(server.url, tokens, seconds=1)["rate"]
    with scratch() as directory, harness.bare() as app:
        with harness.hookwell(directory, "--quiet", "--forward", dead.url) as server:
            rate = wrk(server.url, tokens, seconds=1)["rate"]
        dead.stop()
        row(
            "ingest while the app is down", f"{rate:,.0f}/s", f"{rate / alone:.0%} of no forwarding"
        )
        count, _ = harness.stored(directory)

        def per_second(action):
            return f"{count / timed(action, 1):,.0f}/s"

        with harness.hookwell(directory, "--quiet", "--forward", app.url):
            drained = ("wait", "app:ok", "--count", str(count), "--timeout", "300")
            row(
                f"forwarding the {count:,} that waited",
                per_second(lambda: cli(directory, *drained)),
            )
            row(
                "replaying them, signed afresh",
                per_second(lambda: cli(directory, "replay", "app:ok")),
            )
        for format in ("har", "curl", "ndjson"):
            with (directory / "export").open("wb") as file:
                exporting = ("export", "--format", format)
                rate = per_second(lambda: cli(directory, *exporting, stdout=file))  # noqa: B023
            row(f"exporting them as {format}", rate)
        with harness.hookwell(directory / "more", "--quiet") as server:
            alone = wrk(server.url, tokens)["rate"]
        count, _ = harness.stored(directory / "more")
        with (directory / "export").open("wb") as file:
            cli(directory / "more", "export", stdout=file)
        rate = count / timed(lambda: cli(directory / "copy", "import", directory / "export"), 1)
        row(f"importing {count:,}", f"{rate:,.0f}/s", f"{rate / alone:.2f}x their ingest")


def _wait():
    delays = []
    with Hookwell(traffic.SECRET) as receiver, ThreadPoolExecutor(1) as pool:
        for _ in range(30):
            content = traffic.notification()
            waiting = pool.submit(receiver.wait, f"id:{content['id']}")
            time.sleep(0.02)  # Let it reach its wait, so that waking is what is measured.
            started = time.perf_counter()
            post(receiver.url, traffic.token(content))
            waiting.result()
            delays.append(time.perf_counter() - started)
    row("from sending to a wait's return", ms(median(delays)))


def _fixture():
    def suite(count, directory):
        (directory / "test_it.py").write_text(
            f"import pytest\n@pytest.mark.parametrize('n', range({count}))\n"
            "def test_it(hookwell, n):\n"
            "    hookwell.send('checkout.paid')\n"
            "    hookwell.wait('event:checkout.paid')\n"
        )
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-c",
            "/dev/null",
            "-pno:cacheprovider",
            ".",
        ]
        return timed(
            lambda: subprocess.check_output(command, cwd=directory, stderr=subprocess.DEVNULL)
        )

    with scratch() as directory:
        each = (suite(TESTS + 1, directory) - suite(1, directory)) / TESTS
    row("a test that sends and waits, after the first", ms(each))


def run_fanout(notifications=10_000, subscriptions=10):
    heading("The emulator")
    with (
        scratch() as directory,
        harness.bare() as app,
        harness.server(
            harness.HOOKWELL, "emulate", "--dir", directory, "--port", "{port}"
        ) as server,
    ):
        epoch = until(
            lambda: (
                (directory / "emulator.json").exists() and EpochClient.find(Directory(directory))
            )
        )
        for _ in range(subscriptions):
            epoch.verify(epoch.subscribe(app.url)["id"])
        started = time.perf_counter()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: epoch.emit(traffic.notification()), range(notifications)))
        seconds = time.perf_counter() - started
        with closing(sqlite3.connect(directory / "emulator.db")) as connection:
            logs = connection.execute("SELECT record FROM deliveries")
            delivered = sum(json.loads(record)["success"] for (record,) in logs) - subscriptions
        if delivered != notifications * subscriptions:
            raise SystemExit(f"Only {delivered:,} deliveries succeeded.")
        label = f"{notifications:,} notifications to {subscriptions} subscriptions"
        peak = harness.peak_megabytes(server.pid)
        row(label, f"{delivered / seconds:,.0f}/s", f"{seconds:.0f} s; peak {peak:.0f} MB")
