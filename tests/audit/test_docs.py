"""The examples in docs/checking.md do what the page says."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.audit.shops import serving
from tests.support import HOOKWELL, SECRET
from tests.test_docs import blocks

PAGE = "docs/checking.md"
BUGGY, FIX, TEST = blocks(PAGE, "python")
CHECK, SEND = blocks(PAGE, "sh")
# Not every machine has SQLite's own command.
SQLITE = f"""#!{sys.executable} -IS
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
for statement in sys.argv[2].split(";"):
    for row in db.execute(statement):
        print(*row, sep="|")
"""


def defined(source):
    exec(source, names := {"__name__": "shop"})
    return names


@pytest.fixture
def shell(monkeypatch, tmp_path):
    monkeypatch.setenv("STRIPE_SECRET", SECRET)
    monkeypatch.setenv("HOOKWELL_SECRET_STRIPE", SECRET)
    monkeypatch.setenv("PATH", f"{tmp_path}:{Path(HOOKWELL).parent}:{os.environ['PATH']}")
    Path("sqlite3").write_text(SQLITE)
    Path("sqlite3").chmod(0o755)

    def run(script, source):
        with serving(defined(source)["app"]) as url:
            script = script.replace("localhost:3000/hook", url)
            result = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
        return result.returncode, result.stdout.replace(url, "http://localhost:3000/hook")

    return run


def test_the_buggy_handler_gets_the_report_that_is_shown(shell):
    code, report = shell(CHECK.replace("--state", "--settle 100ms --state"), BUGGY)
    shown = blocks(PAGE, "text")[0].splitlines()
    assert [line for line in shown if line not in report.splitlines()] == []
    assert (code, report.count("FAIL")) == (1, 3)


def test_the_fixed_handler_passes(receiver, monkeypatch):
    monkeypatch.setenv("STRIPE_SECRET", receiver.secret)
    with serving(defined(BUGGY + FIX)["app"]) as url, closing(sqlite3.connect("shop.db")) as db:
        defined(TEST.replace("url,\n", "url, settle=0.1,\n"))["test_my_handler"](receiver, url, db)


def test_the_send_examples_run(shell):
    Path("mine.json").write_text(blocks(PAGE, "json")[0])
    assert shell(SEND + "hookwell send mine.json --to localhost:3000/hook", BUGGY + FIX)[0] == 0
