"""Error pages and differences, put in few words."""

import json

import flask
import pytest
from werkzeug.debug import DebuggedApplication
from werkzeug.test import Client

from hookwell_tui import error_pages
from hookwell_tui.detail import diff
from hookwell_tui.spans import plain
from tests.tui.conftest import TRACEBACK


def flask_page(debug):
    app = flask.Flask("shop")
    app.debug = debug
    app.add_url_rule("/", "hook", lambda: {}["<plots>"])
    return Client(DebuggedApplication(app) if debug else app).get("/").text


@pytest.mark.parametrize(
    ("body", "gist"),
    [
        (TRACEBACK.decode(), "KeyError: 'plots'"),
        ('{"detail": [{"loc": ["body"], "msg": "Field required"}]}', "Field required"),
        ('{"error": {"message": "No such plan"}}', "No such plan"),
        ('{"ok": false}', '{"ok":false}'),
        (
            "<html><title>Error</title><pre>TypeError: x &gt; y<br> &nbsp;at a.js:1</pre>",
            "TypeError: x > y",
        ),
        ("no\x1b[2J\n  way", "no\\x1b[2J way"),
        ("", ""),
    ],
)
def test_an_errors_gist(body, gist):
    assert error_pages.gist(body) == gist


def test_flasks_pages_are_read():
    assert error_pages.gist(flask_page(debug=False)) == "500 Internal Server Error"
    page = flask_page(debug=True)
    assert error_pages.gist(page) == "KeyError: '<plots>'"
    first, *_, last = error_pages.as_text(page).splitlines()
    assert (first, last) == ("Traceback (most recent call last):", "KeyError: '<plots>'")


UUIDS = "0619db47-45fe-4d05-8ef6-aa5671512987", "a89904e0-e432-49d6-af77-caa5009296b6"


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ({"status": "failed"}, {"status": "ok"}, ["  data.status: failed → ok"]),
        ({"n": 1}, {"n": "1"}, ['  data.n: 1 → "1"']),
        ({"a": None}, {"b": [1]}, ["- data.a: null", "+ data.b: [1]"]),
        ({"list": [1, 2, 3]}, {"list": [1, 9, 2, 3]}, ["+ data.list.1: 9"]),
        ({"paid_at": None}, {"paid_at": 5}, ["  data.paid_at: null → 5"]),
        (
            {"paid": 1, "format": "a"},
            {"paid": 2, "format": "b"},
            ["  data.paid: 1 → 2", "  data.format: a → b"],
        ),
        ({"userId": 1, "sent_at": 1, "tries": 1}, {"userId": 2, "sent_at": 2, "tries": 2}, []),
        ({"link": f"/a/{UUIDS[0]}"}, {"link": f"/a/{UUIDS[1]}"}, []),
    ],
)
def test_a_diff_is_by_field_and_leaves_out_ids_and_times(old, new, told):
    changes = diff.changes(*(diff.Side("", json.dumps({"data": data})) for data in (old, new)))
    telling = [change for change in changes if not change.is_id_or_time(["data.tries"])]
    assert changes
    assert [plain(line) for change in telling for line in diff.draw(change, "data", 80)] == told
