import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hookwell.store.schema import EVENTS
from tests.support import run

FROZEN = Path(__file__).with_name("format-2.sql")


def execute(path, script):
    if "user_version = 1" in script and sqlite3.sqlite_version_info < (3, 35):
        pytest.skip("this SQLite can upgrade format 1, but cannot write it")
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def newer(path):
    execute(path, FROZEN.read_text() + f"PRAGMA user_version = {EVENTS.format + 1};")


def foreign(path):
    execute(path, "CREATE TABLE events (theirs)")


def no_database(path):
    path.parent.mkdir()
    path.write_text("my shopping list\n" * 100)


def damaged(path):
    execute(path, FROZEN.read_text())
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xa5" * 8192 + content[12288:])


@pytest.mark.parametrize("command", [("serve", "--port", "0"), ("list",)])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (newer, "newer Hookwell"),
        (foreign, "another program"),
        (no_database, "damaged"),
        (damaged, "damaged"),
    ],
)
def test_a_database_that_is_not_ours_to_change_is_refused_untouched(data, make, cause, command):
    make(path := data / "hookwell.db")
    before = path.read_bytes()
    result = run(*command)
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert path.read_bytes() == before


def test_no_query_numbers_its_placeholders():
    """Python 3.12.0 to 3.12.3 take `?1` for a name, and warn."""
    sources = [
        path
        for top in ("receiver", "tui")
        for path in (Path(__file__).parents[2] / top).rglob("*.py")
    ]
    assert sources
    assert [path.name for path in sources if re.search(r"[ (]\?[0-9]", path.read_text())] == []
