"""`make bench`: every part, or those named in ARGS. docs/performance.md has the method."""

import platform
import shutil
import sqlite3
import sys

from tests.benchmarks import commands, harness, ingest, integration, scale, terminal

PARTS = {
    "ingest": ingest.run,
    "variations": ingest.run_variations,
    "interference": scale.run_interference,
    "million": scale.run,
    "filters": scale.run_filters,
    "export": scale.run_export,
    "commands": commands.run,
    "tui": terminal.run,
    "app": integration.run,
    "fanout": integration.run_fanout,
}

if not shutil.which("wrk"):
    sys.exit("The benchmarks need wrk: `apt install wrk`.")
if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"Unknown part {unknown.pop()!r}. Use any of: {', '.join(PARTS)}.")
harness.WORK.mkdir(exist_ok=True)
print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {platform.machine()}")
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
