"""Whatever comes in, nothing crashes. `make soak` runs these long and unseeded."""

import json
import re
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookwell.archive import formats, source
from hookwell.cli.event_text import event_text
from hookwell.errors import UsageError
from hookwell.faults.plan import DRIP_SECONDS, Plan
from hookwell.filters import EVERYTHING, Filter, quote
from hookwell.filters.fields import FIELDS
from hookwell.http_messages import Request
from hookwell.model import Forward
from hookwell.payload import jsontext
from hookwell.render import lines, views
from hookwell.render.text import printable
from hookwell.senders.catalog import built_in
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.verifier import Verifier
from hookwell.store.reader import Reader
from hookwell.testing import Hookwell
from hookwell_tui.detail import answers, diff, facts, verdict
from hookwell_tui.detail.json_section import highlight_json
from hookwell_tui.detail.tabs import TABS
from hookwell_tui.events import columns, rows
from hookwell_tui.events.window import traits
from hookwell_tui.groups import grouping
from hookwell_tui.spans import plain, width_of
from tests.support import (
    SECRET,
    begin,
    claims,
    connect,
    notification,
    post,
    sign,
    status_from,
    token,
    until,
)

NASTY = [
    "\u200b" * 200,
    "x" * 100,
    "A",
    "/",
    "\x1b[2J",
    "[/]",
    "\0",
    "\ud800",
    "\u202e",
    "\x9b",
    '"',
    "\\",
    "%",
    "*",
    ".",
    ",",
    " ",
    "咖",
    "a",
]
FAULTS = ["hang", "reset", "close", "drip", "garbage"]
DELAYS = [("", 0), ("@2", 2), ("@1.5s", 1.5), (" @ 250 ms", 0.25), ("@1M", 60)]
text = st.text(max_size=8) | st.lists(st.sampled_from(NASTY), max_size=6).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=8,
)


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | text, max_size=8).map("".join)


MARKERS = [m.name for sender in built_in().values() for m in sender.markers if m.kind == "header"]
HEADERS = [*MARKERS, "webhook-timestamp", "X-Slack-Request-Timestamp", "Content-Encoding", "Host"]
header_values = soup(
    "t=", "v1=", "v1,", "v0=", "sha256=", "9" * 30, "gzip", "-1", "²", str(int(time.time()))
)
headers = st.dictionaries(st.sampled_from(HEADERS), header_values, max_size=4)


def encoded(fields):
    return [(name.encode(), value.encode(errors="surrogatepass")) for name, value in fields.items()]


@pytest.fixture(scope="module")
def shared():
    with Hookwell(SECRET) as receiver, Reader(receiver.directory) as reader:
        post(receiver.url, token())
        yield receiver, reader


@given(
    soup(
        *(f"{name}:" for name in FIELDS),
        "data.a:",
        "-",
        '"',
        ">",
        "1",
        "5xx",
        "1h",
        "9" * 30,
        "0001-01-01",
    )
)
def test_a_filter_runs_or_is_explained(shared, text):
    _, reader = shared
    with suppress(UsageError):
        filter = Filter(text)
        assert reader.count(filter) == len(reader.find(filter, 10**6))
        assert len(filter.parts()) == len(filter.terms)


@given(st.text(max_size=20).filter(lambda text: "\0" not in text))
def test_any_text_can_be_quoted(text):
    assert [value.text for value in Filter(f"event:{quote(text)}").terms[0].values] == [text]


@given(soup("500", "200", "hang", "drip", "@", "x", "2", "1.5s", "9" * 20))
def test_any_text_is_a_plan_or_is_explained(text):
    try:
        Plan(text).step(0)
    except UsageError as error:
        assert "Bad plan" in str(error)  # noqa: PT017


@st.composite
def steps(draw):
    """A step as someone might type it, what it should mean, and how often it repeats."""
    word = draw(st.integers(200, 599).map(str) | st.sampled_from(FAULTS))
    delay, seconds = draw(st.sampled_from(DELAYS[:1] if word == "hang" else DELAYS))
    times = draw(st.integers(1, 4))
    repeat = draw(st.sampled_from([f"x{times}", f" X {times}", f"*{times}", f"×{times}"]))
    typed = draw(st.sampled_from([word, word.upper(), f" {word} "])) + delay
    action, status = ("answer", int(word)) if word.isdecimal() else (word, 200)
    meaning = action, status, seconds or (DRIP_SECONDS if word == "drip" else 0)
    return typed + (repeat if times > 1 else ""), meaning, times


@given(st.lists(steps(), min_size=1, max_size=4))
def test_a_plan_does_what_it_says_also_after_being_printed(drawn):
    plan = Plan(",".join(typed for typed, _, _ in drawn))
    expected = [meaning for _, meaning, times in drawn for _ in range(times)] + [drawn[-1][1]] * 3
    for parsed in (plan, Plan(str(plan))):
        assert [parsed.step(n)[1:] for n in range(len(expected))] == expected


@given(values, st.sampled_from([None, 1]))
def test_json_keeps_its_meaning_through_every_form(value, indent):
    text = json.dumps(value, indent=indent)
    canonical = json.dumps(json.loads(text))
    for form in (
        jsontext.dump(jsontext.parse_exact(text)),
        jsontext.readable(text),
    ):
        assert json.dumps(json.loads(form.encode())) == canonical
    assert "\n" not in jsontext.strict_line(text)
    json.loads(jsontext.strict_line(text), parse_constant=pytest.fail)


@given(text)
def test_unescaping_undoes_every_escape(value):
    assert jsontext.unescape(json.dumps([value])) == f'["{json.loads(json.dumps(value))}"]'


@given(headers, st.binary(max_size=20) | values.map(json.dumps).map(str.encode))
def test_no_signature_header_verifies_without_the_secret(fields, body):
    keys = Keyring(Key(name, Secret("whsec_c2VjcmV0")) for name in built_in())
    request = Request(headers=tuple(encoded(fields)), body=body)
    assert not Verifier(built_in(), keys, 2**20).verify(request, time.time()).verified


WELL_FORMED = (
    b"POST /a?b HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
)
SPLICES = [
    b"\r\n",
    b" ",
    b"\xff",
    b"*",
    b"http://[",
    b"f" * 20,
    b"Upgrade: x\r\nConnection: upgrade\r\n",
]


@given(
    st.lists(
        st.tuples(
            st.integers(0, len(WELL_FORMED)),
            st.integers(0, 4),
            st.sampled_from(SPLICES) | st.binary(max_size=3),
        ),
        max_size=3,
    )
)
def test_mangled_http_gets_no_5xx_and_harms_nothing(shared, edits):
    receiver, _ = shared
    request = bytearray(WELL_FORMED)
    for start, length, splice in edits:
        request[start : start + length] = splice
    with connect(receiver.url) as sender, suppress(ConnectionError, TimeoutError):
        sender.sendall(request)
        sender.settimeout(0.02)  # An unfinished request is rightly left waiting.
        assert not re.match(rb"HTTP/1\.. 5", sender.recv(100))
    assert post(receiver.url, token()).status == 200
    assert receiver.control.status().notices == []


FIELDS_OF = st.sampled_from(["id", "message", "resource_id", "resource_type", "namespace", "data"])
genuine = st.builds(
    lambda changes, event, odd: sign(json.dumps(claims(notification(event=event) | changes) | odd)),
    st.dictionaries(FIELDS_OF, values, max_size=3),
    text,
    st.dictionaries(
        st.sampled_from(["sub", "iat", "exp", "notification", "x"]), values, max_size=1
    ),
)


@given(
    genuine | st.binary(max_size=40) | values.map(json.dumps).map(str.encode), headers | st.just({})
)
def test_any_delivery_is_answered_stored_and_shown_as_text(shared, body, fields):
    receiver, reader = shared
    receiver.clear()
    extra = b"".join(b"%b: %b\r\n" % pair for pair in encoded(fields))
    assert status_from(begin(receiver.url, body, extra=extra)) < 500

    (event,) = until(receiver.events)[:1]
    shown = [
        *event_text(reader, event, reader.attempt(event), reveal=False),
        lines.event_line(views.event_json(event)),
    ]
    loaded, filter = facts.load(reader, event.seq), Filter("data.event:* header.host:* id:*")
    (row,) = rows.load(reader, [event.seq], rows.filtered_fields(filter))
    for width in (30, 90):
        chosen = columns.choose(traits(reader, [event.seq]), filter, [row], width)
        drawn = verdict.draw(verdict.findings(loaded), width, roomy=False)
        for line in (columns.header(chosen), columns.line(chosen, row), *drawn):
            shown.append(plain(line))
            assert width_of(line) <= width
        for section in (
            one for tab in TABS.values() for one in tab.sections(reader, loaded, width)
        ):
            for index in range(len(section)):
                shown.append(plain(section[index]))
                assert isinstance(section.value(index), str)
                section.path(index)
                unfolded = len(section)
                section.toggle(section.toggle(index))
                assert len(section) == unfolded
    assert all(line == printable(line) for text in shown for line in text.split("\n"))

    for mode in grouping.MODES:
        for node in grouping.load(reader, mode)[0]:
            assert reader.count(Filter(node.filter)) == node.total
    for format in ("ndjson", "har"):
        records = source.records(reader, reader.stream(EVERYTHING), reveal=False)
        exported = b"".join(formats.write(format, records, ""))
        assert json.loads(exported if format == "har" else exported.split(b"\n")[0])


@given(
    st.lists(
        st.tuples(st.sampled_from("12345"), st.text("aAb./*", min_size=1, max_size=5)), max_size=6
    ),
    st.sampled_from(["", "event:a*", "-event:b", "data.n:>1", "is:changed"]),
)
def test_each_group_lists_exactly_what_it_counts(shared, deliveries, text):
    """An id may come again under another name, and is then in both groups."""
    receiver, reader = shared
    receiver.clear()
    for n, (id, name) in enumerate(deliveries):
        post(receiver.url, token(notification(id, name, n=n) | {"resource_id": name}))
    for mode in ("event", "resource"):
        nodes, _ = grouping.load(reader, mode, Filter(text))
        assert nodes[0].total == len(dict(deliveries))
        for node in nodes:
            assert len(reader.find(Filter(node.filter), 99)) == node.total
            assert len(reader.find(grouping.listed(node, Filter(text)), 99)) == node.matching


@given(
    st.lists(
        text | st.sampled_from(["<html>", "<title>", "\n", '  File "a", line 1', "Error:"])
    ).map("".join)
    | values.map(json.dumps),
    values,
    values,
)
def test_any_answer_and_any_difference_is_shown_as_text(body, old, new):
    body = body.encode(errors="replace").decode()  # As it is stored.
    forward = Forward(1, 1, 1, "replay", "", "", "error", headers=((body, body),), body=body)
    shown = [one[n] for one in answers.of_forwards([forward], 40) for n in range(len(one))]
    changes = diff.changes(diff.Side("", json.dumps(old)), diff.Side("", json.dumps(new)))
    shown += [line for change in changes for line in diff.draw(change, "data", 40)]
    assert all(plain(line) == printable(plain(line)) for line in shown)
    assert bool(changes) == (json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True))


@given(text | values.map(json.dumps))
def test_highlighting_keeps_every_character(line):
    assert plain(highlight_json(line)) == line
