"""The real TUI in a pseudo-terminal, timed from a key press to the bytes that answer it."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tests.benchmarks import harness, stores, traffic
from tests.benchmarks.harness import ROUNDS, heading, ms, row, scratch, wrk
from tests.benchmarks.scale import MILLION
from tests.support import post

UP, DOWN, LEFT = b"\x1b[A", b"\x1b[B", b"\x1b[D"
PAYLOAD = b'"resource_id"'
"""Text from the selected event's payload, which is the last thing to be painted."""


class Terminal:
    def __init__(self, descriptor, pid):
        self.descriptor, self.pid = descriptor, pid

    def read(self, timeout):
        ready = select.select([self.descriptor], [], [], timeout)[0]
        return os.read(self.descriptor, 2**20) if ready else b""

    def settle(self, quiet=0.15):
        while self.read(quiet):
            pass

    def time(self, keys, until):
        started, seen = time.perf_counter(), b""
        os.write(self.descriptor, keys)
        while until not in seen:
            if not (more := self.read(30)):
                raise SystemExit(f"The TUI never showed {until!r}.")
            seen += more
        return time.perf_counter() - started

    def typical(self, keys, until=PAYLOAD):
        times = []
        for key in keys:
            self.settle()
            times.append(self.time(key, until))
        return median(times)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def tui(directory):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 60, 200, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    command = [harness.HOOKWELL, "tui", "--dir", directory]
    with subprocess.Popen(command, env=environment, **streams) as process:
        try:
            yield Terminal(ours, process.pid)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def _browse(directory):
    with harness.hookwell(directory, "--quiet"), tui(directory) as terminal:
        figures = {"first paint, with the list and the payload": terminal.time(b"", PAYLOAD)}
        figures["moving the selection"] = terminal.typical([UP] * 15)
        terminal.time(LEFT, b"By event")
        figures["switching group"] = terminal.typical([DOWN] * 15)
        terminal.time(b"/", b"event:")
        typed = (bytes([letter]) for letter in b"zqzqzqzq")
        figures["a key typed into a filter that scans"] = terminal.typical(typed, b"z")
        return figures, harness.peak_megabytes(terminal.pid)


def run():
    heading("The TUI at 200x60, with 1,000,000 events against 1,000")
    paths = stores.store(1000), stores.store(MILLION)
    small, large = zip(*([_browse(path) for path in paths] for _ in range(ROUNDS)), strict=True)
    for label in small[0][0]:
        few, many = (median(figures[label] for figures, _ in runs) for runs in (small, large))
        row(label, ms(many), f"{many / few:.2f}x")
    row("peak memory", f"{max(peak for _, peak in large):.0f} MB")

    with harness.hookwell(paths[1], "--quiet"), tui(paths[1]) as terminal:
        terminal.time(b"", PAYLOAD)
        terminal.settle(1)
        before = terminal.cpu_seconds()
        terminal.settle(5)
        row("CPU when idle", f"{(terminal.cpu_seconds() - before) / 5:.1%}")
        started = time.perf_counter()
        terminal.time(b"/data.status:failed\r", b"counting")
        moving = terminal.typical([UP] * 5)
        terminal.time(b"", b" matching ")
        counted = time.perf_counter() - started
        row("counting a filter that scans", ms(counted), f"moving meanwhile {ms(moving)}")
    _large_payload()
    _under_load()


def _large_payload():
    rows = [{"plot": n, "area": n / 7} for n in range(500_000)]
    giant = traffic.token(traffic.notification() | {"data": {"rows": rows}})
    with scratch() as directory, harness.hookwell(directory, "--quiet") as server:
        for body in (giant, traffic.token()):
            post(server.url, body)
        with tui(directory) as terminal:
            terminal.time(b"", PAYLOAD)
            terminal.settle()
            opening = terminal.time(UP, b'"rows"')
            terminal.time(DOWN, PAYLOAD)
            terminal.time(UP, b"paused")
            terminal.time(b"/", b"event:")
            keys = []
            for _ in range(60):
                keys.append(terminal.time(b" ", b"\x1b["))
                terminal.settle(0.02)
    row("opening a 20 MB payload", ms(opening), f"slowest key meanwhile {ms(max(keys))}")


def _under_load():
    tokens, alone, watched, presses, logs = harness.tokens_file(), [], [], [], []
    for _ in range(ROUNDS):
        with stores.borrowed(MILLION) as path, harness.hookwell(path, "--quiet") as server:
            alone.append(wrk(server.url, tokens)["rate"])
        with (
            stores.borrowed(MILLION) as path,
            harness.hookwell(path, "--quiet") as server,
            tui(path) as terminal,
        ):
            terminal.time(b"", PAYLOAD)
            load = threading.Thread(target=lambda: watched.append(wrk(server.url, tokens)["rate"]))
            load.start()
            press_at = time.monotonic() + harness.SECONDS - 1
            while load.is_alive():
                terminal.read(0.05)
                logs.append((path / "hookwell.db-wal").stat().st_size)
                if time.monotonic() > press_at:
                    press_at += 60
                    presses.append(terminal.time(UP, b"End to follow"))
    share = median(watched) / median(alone)
    row("ingest with the TUI following", f"{median(watched):,.0f}/s", f"{share:.0%} of headless")
    row("a key press under that load", ms(median(presses)))
    row("the largest the WAL grew", f"{max(logs) / 1e6:.0f} MB")
