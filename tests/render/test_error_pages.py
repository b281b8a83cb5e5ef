import flask
import pytest
from werkzeug.debug import DebuggedApplication
from werkzeug.test import Client

from hookwell.render import error_pages
from tests.tui.conftest import TRACEBACK


def flask_page(debug):
    app = flask.Flask("shop")
    app.debug = debug
    app.add_url_rule("/", "hook", lambda: {}["<plots>"])
    return Client(DebuggedApplication(app) if debug else app).get("/").text


@pytest.mark.parametrize(
    ("body", "summary"),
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
def test_an_error_is_summarised_in_one_line(body, summary):
    assert error_pages.summary(body) == summary


def test_flasks_pages_are_read():
    assert error_pages.summary(flask_page(debug=False)) == "500 Internal Server Error"
    page = flask_page(debug=True)
    assert error_pages.summary(page) == "KeyError: '<plots>'"
    first, *_, last = error_pages.as_text(page).splitlines()
    assert (first, last) == ("Traceback (most recent call last):", "KeyError: '<plots>'")
