"""Starting servers on loopback, loading them with wrk, and printing results."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from hookwell.config.directory import Directory
from hookwell.filters import EVERYTHING
from hookwell.store.reader import Reader
from tests.benchmarks import traffic

HERE = Path(__file__).parent
WORK = HERE.parent.parent / ".bench"
HOOKWELL = str(Path(sys.executable).with_name("hookwell"))
ENVIRONMENT = os.environ | dict.fromkeys(
    ("HOOKWELL_SECRET", "HOOKWELL_SECRET_GITHUB"), traffic.SECRET
)
ROUNDS = int(os.environ.get("ROUNDS", "5"))
SECONDS = 4


class Server(NamedTuple):
    url: str
    pid: int
    start_up: float


def heading(text):
    print(f"\n{text}", flush=True)


def row(label, figure, remark=""):
    print(f"  {label:52} {figure:>12}  {remark}".rstrip(), flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


def timed(action, rounds=ROUNDS):
    """The median time of an action."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return median(times)


def peak_megabytes(pid="self"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(dir=WORK) as path:
        yield Path(path)


@contextmanager
def server(*command):
    """Run a command whose {port} is a free one, from when it listens until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word).replace("{port}", str(port)) for word in command]
    os.sync()  # The last run's writes are not this one's to pay for.
    started = time.perf_counter()
    with subprocess.Popen(words, env=ENVIRONMENT, cwd=WORK, stdout=subprocess.DEVNULL) as process:
        try:
            while not _listens(port):
                if process.poll() is not None or time.perf_counter() > started + 30:
                    raise SystemExit(f"{words[0]} did not start.")
                time.sleep(0.005)
            yield Server(f"http://127.0.0.1:{port}", process.pid, time.perf_counter() - started)
        finally:
            process.terminate()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def hookwell(directory, *options):
    return server(HOOKWELL, "serve", "--dir", directory, "--port", "{port}", *options)


def bare(*database):
    return server(sys.executable, "-Wignore", HERE / "bare.py", "{port}", *database)


def fasthook(directory):
    options = "--host", "127.0.0.1", "--save", directory / "events.json", "--quiet"
    return server(WORK / "bin/fasthook", "listen", "{port}", *options)


def cli(directory, *words, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True} | options
    return subprocess.run([HOOKWELL, *words, "--dir", directory], env=ENVIRONMENT, **options)


def bodies_file(name, bodies):
    path = WORK / f"{name}.txt"
    path.write_bytes(b"\n".join(bodies) + b"\n")
    return path


def tokens_file():
    return bodies_file("tokens", (traffic.token() for _ in range(SECONDS * 30_000)))


def wrk(url, bodies, *headers, connections=64, seconds=SECONDS):
    options = [word for header in headers for word in ("-H", header)]
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", *options]
    output = subprocess.check_output([*command, "-s", HERE / "load.lua", url, "--", bodies])
    result = json.loads(output.splitlines()[-1])
    if result["refused"] or not result["requests"]:
        raise SystemExit(f"{url} refused {result['refused']} of {result['requests']} requests.")
    return result | {"rate": result["requests"] / result["seconds"]}


def stored(directory):
    """The numbers of events and of attempts."""
    with Reader(Directory(directory)) as reader:
        return reader.count(EVERYTHING), reader.rows("SELECT count(*) FROM attempts")[0][0]
