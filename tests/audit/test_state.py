import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from hookwell.audit.handler.state import Parser, Pattern
from hookwell.errors import UsageError


def differs(clean, found):
    """`clean` is what each clean run left."""
    *samples, state = (Parser(time.time()).parse(one, {}) for one in (*clean, found))
    return bool(Pattern(samples, time.time()).difference(state))


def selected(rows):
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        return [db.execute("SELECT ? AS name, ? AS cents", row).fetchone() for row in rows]


def objects(rows):
    return [{"name": name, "cents": cents} for name, cents in rows]


FORMS = {
    "text": lambda rows: "".join(f"{name}|{cents}\r\n" for name, cents in rows),
    "numbered": lambda rows: "\n".join(f"{n} | {r[0]} | {r[1]}" for n, r in enumerate(rows, 1)),
    "two numbered tables": lambda rows: "\n".join(
        f"{n % 2 + 1}|{r[0]}|{r[1]}" for n, r in enumerate(rows * 2)
    ),
    "json": lambda rows: json.dumps(rows).encode("utf-8-sig"),
    "pretty json": lambda rows: json.dumps({"ledger": objects(rows)}, indent=2),
    "json lines": lambda rows: "\n".join(map(json.dumps, objects(rows))),
    "nested json": lambda rows: json.dumps([{"id": 7, "entries": objects(rows)}]),
    "json among text": lambda rows: f"ledger\n{json.dumps(objects(rows))}\n{json.dumps([1, 2])}",
    "printed python": lambda rows: f"{rows}\n",
    "tuples": tuple,
    "a total and rows": lambda rows: (len(rows), rows),
    "two tables": lambda rows: (rows, objects(rows)),
    "database rows": selected,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_row_order_is_no_difference_but_what_is_in_a_row_is(form):
    clean = [form([("paid", 50), ("refunded", -50)])] * 2
    assert not differs(clean, form([("refunded", -50), ("paid", 50)]))
    assert differs(clean, form([("paid", -50), ("refunded", 50)]))
    assert differs(clean, form([("paid", 50), ("paid", 50), ("refunded", -50)]))


def test_only_what_differs_between_clean_runs_is_ignored():
    clean = ["a1|paid\nb7|refunded\nbalance|0", "z3|paid\nc2|refunded\nbalance|0"]
    assert not differs(clean, "k9|refunded\nx4|paid\nbalance|0")
    assert differs(clean, "k9|refunded\nx4|paid\nbalance|50")
    assert differs(clean, "k9|paid\nx4|paid\nbalance|0")
    assert differs(clean, "|refunded\nx4|paid\nbalance|0")


def test_the_present_time_is_ignored_and_other_times_are_not():
    now = datetime.now(UTC)
    clean = [f"{now:%F %T}|{now.timestamp()}|2020-01-01 00:00:00"] * 2
    assert not differs(clean, f"{now.isoformat()}|{time.time_ns()}|2020-01-01 00:00:00")
    assert differs(clean, f"{now:%F %T}|{now.timestamp()}|2020-02-01 00:00:00")


@pytest.mark.parametrize(
    "written",
    [int, float, lambda at: int(at * 1000), lambda at: f"{datetime.fromtimestamp(at, UTC):%F %T}"],
)
def test_a_time_that_drifts_is_compared_within_its_drift(written):
    def state(seconds):
        return f"alice|{written(4102444799 + seconds)}"

    clean = [state(0), state(1)]
    assert not differs(clean, state(2))
    assert differs(clean, state(600))
    assert differs(clean, state(30 * 86400))


def test_a_generated_number_is_no_time():
    assert not differs(["4102444799|paid", "7301928374|paid"], "2938475610|paid")


def test_objects_that_show_no_values_are_refused():
    with pytest.raises(UsageError, match="Return its values"):
        Parser(0).parse({"orders": [object()]}, {})


def test_a_time_that_drifts_in_only_one_row_hides_no_other_value():
    clean = ["a1|4102444799|50\nb2|4102444799|-50", "c3|4102444799|50\nd4|4102444800|-50"]
    assert not differs(clean, "e5|4102444801|50\nf6|4102444801|-50")
    assert differs(clean, "e5|4102444799|50\nf6|4102444799|50")


@pytest.mark.parametrize(("low", "high"), [(0, 1), (99, 100)])
def test_two_values_that_swap_rows_are_no_row_numbers(low, high):
    assert differs([f"alice|{low}\nbob|{high}"] * 2, f"alice|{high}\nbob|{low}")
