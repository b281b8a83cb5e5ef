"""The receiver and the CLI with a million events stored, and under awkward load."""

import resource
import subprocess
import threading
import time
from pathlib import Path
from statistics import median

from hookwell.config.directory import Directory
from hookwell.filters import Filter
from hookwell.store.reader import Reader
from tests.benchmarks import harness, stores, traffic
from tests.benchmarks.harness import ROUNDS, cli, heading, ms, row, scratch, timed, wrk
from tests.support import begin, post, until

MILLION = 1_000_000
FILTERS = [
    "event:parcel.*",
    "event:nothing",
    "state:failing",
    "state:accepted",
    "namespace:billing state:failing",
    "id:a1b2",
    "id:a",
    "since:10m",
    "until:1h",
    "resource:a1b2",
    "cocoa",
    "nowhere",
    "eleventh",
    "кофе",
    "data.partial:true",
    "data.partial:false",
    "data.missing:1",
    "data.status:failed2",
    "data.credits:1",
    "data.credits:>99999",
    "data.event:nothing",
    "data.event:*nothing",
    "data.event:>1",
    "data.event:a",
    "payload.iat:<1",
    "notification.id:a",
    "data.id:*",
    "status:404",
    "attempts:>1",
    "path:/nowhere",
    "header.host:nothing",
    "header.host:hooks",
    "is:changed",
]


def run():
    heading("With 1,000,000 events stored")
    tokens, full, empty, peaks = harness.tokens_file(), [], [], []
    for _ in range(ROUNDS):
        for results, place in ((empty, scratch()), (full, stores.borrowed(MILLION))):
            with place as directory, harness.hookwell(directory, "--quiet") as server:
                results.append((wrk(server.url, tokens)["rate"], server.start_up))
                peaks.append(harness.peak_megabytes(server.pid))
    (rate, start), (empty_rate, empty_start) = (
        map(median, zip(*r, strict=True)) for r in (full, empty)
    )
    row("ingest", f"{rate:,.0f}/s", f"{rate / empty_rate:.0%} of an empty store's")
    row("start-up", ms(start), f"{start / empty_start:.2f}x an empty store's")
    row("the receiver's peak memory", f"{max(peaks):.0f} MB")


def run_filters():
    heading("The first page of a filter, at 1,000,000 events")
    path = stores.store(MILLION)
    with Reader(Directory(path)) as reader:
        for text in FILTERS:

            def first_page(text=text):
                return reader.events(reader.find(Filter(text), 50))

            found = len(first_page())
            row(text, ms(timed(first_page)), "" if found else "nothing matches")
    row(
        "hookwell list -n 50 event:parcel.*",
        ms(timed(lambda: cli(path, "list", "-n50", "event:parcel.*"))),
    )
    help_time = timed(lambda: subprocess.check_output([harness.HOOKWELL, "--help"]), 9)
    row("hookwell --help", ms(help_time))


def run_export():
    heading("Export as NDJSON")
    for count in (1000, MILLION):
        command = [harness.HOOKWELL, "export", "--dir", stores.store(count)]
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            while process.stdout.read(2**20):
                if "VmHWM" in Path(f"/proc/{process.pid}/status").read_text():
                    peak = harness.peak_megabytes(process.pid)
        rate = count / (time.perf_counter() - started)
        row(f"{count:,} events", f"{rate:,.0f}/s", f"peak {peak:.0f} MB")


def _latencies(url, still_going):
    times = []
    while still_going(len(times)):
        body = traffic.token()
        times.append(timed(lambda body=body: post(url, body), 1))
    return ms(median(times)), f"slowest {ms(max(times))}"


def run_interference():
    heading("A delivery's time to its answer")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_000), hard))
    with scratch() as directory, harness.hookwell(directory, "--quiet") as server:
        row("alone", *_latencies(server.url, lambda done: done < 500))

        rows = [{"plot": n, "area": n / 7} for n in range(470_000)]
        giant = traffic.token(traffic.notification() | {"data": {"rows": rows}})
        del rows
        sending = threading.Thread(target=post, args=(server.url, giant))
        sending.start()
        label = f"while a {len(giant) / 1e6:.0f} MB token is received, verified and stored"
        row(label, *_latencies(server.url, lambda _: sending.is_alive()))

        cli(directory, "respond", "hang", "--when", "id:stall")
        stalled = [
            begin(server.url, traffic.token(traffic.notification() | {"id": f"stall-{n}"}))
            for n in range(2000)
        ]
        with Reader(Directory(directory)) as reader:
            until(lambda: reader.count(Filter("state:failing")) == len(stalled))
        row("while 2,000 requests are stalled", *_latencies(server.url, lambda done: done < 500))
        stopping = time.perf_counter()
    row("stopping with those stalled", ms(time.perf_counter() - stopping))
    for sender in stalled:
        sender.close()
