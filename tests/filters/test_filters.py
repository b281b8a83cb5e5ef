import pytest

from hookwell.errors import ParseError
from hookwell.filters import Filter
from hookwell.filters.fields import EXAMPLES
from hookwell.store.reader import Reader
from hookwell.testing import Hookwell
from tests.support import OTHER_SECRET, SECRET, notification, post, token, token_with_data

BODIES = {
    "a1": lambda: token(notification("a1", "parcel.ingest.failed", partial=True, count=3)),
    "a2": lambda: token(notification("a2", "parcel_x", tags=["red", "Blue"], count=30), sub="two"),
    "b": lambda: token(
        notification("b", "dds.ready", town="STRAßE Кофе", note="50% off") | {"namespace": "dds"}
    ),
    "c": lambda: token_with_data(
        '{"event" : "odd name", "price"\n: 1.10, "Size": 1, "x": NaN,'
        ' "n": {"Size": 1e1, "sizes": [3, 1]}}',
        "c",
    ),
}
CASES = [
    ("event:parcel.*", "a1"),
    ("EVENT:Parcel*", "a1 a2"),
    ('event:"parcel*"', ""),
    ('event:"odd name"', "c"),
    ("event:dds.ready,parcel_x", "a2 b"),
    ("-event:parcel*", "b c"),
    ("id:a", "a1 a2"),
    ('id:"a"', ""),
    ("namespace:dds", "b"),
    ("type:asset_task resource:resource- -id:a", "b c"),
    ("subscription:two", "a2"),
    ("sender:github", ""),
    ("data.partial:true", "a1"),
    ("-data.partial:true", "a2 b c"),
    ("data.count:3", "a1"),
    ("data.count:>3", "a2"),
    ("data.count:<=30", "a1 a2"),
    ("data.n.Size:>5", "c"),
    ("data.n.sizes:<2", "c"),
    ("data.count:*", "a1 a2"),
    ("data.tags:blue", "a2"),
    ("data.tags.0:red", "a2"),
    ("data.price:1.10", "c"),
    ("data.town:*кофе", "b"),
    ("payload.sub:two", "a2"),
    ("notification.namespace:dds", "b"),
    ("кофе", "b"),
    ("strasse", "b"),
    ("50%", "b"),
    ('"id=a1" size=1', ""),
    ("5_%", ""),
    ('"something happened" -red', "a1 b c"),
    ("'; DROP TABLE events; --", ""),
    ("since:10m id:b", "b"),
    ("until:10m", ""),
    ("since:2020-01-01 until:2999-01-01T00:00 id:b", "b"),
]


@pytest.fixture(scope="module")
def filled():
    with Hookwell(SECRET) as receiver:
        for make in BODIES.values():
            post(receiver.url, make())
        yield receiver


@pytest.mark.parametrize(("text", "ids"), CASES)
def test_a_filter_finds_and_counts_the_same_events(filled, text, ids):
    assert [event.id for event in filled.events(text)] == ids.split()
    with Reader(filled.directory) as reader:
        assert reader.count(Filter(text)) == len(ids.split())


@pytest.mark.parametrize(("text", "ids"), CASES)
def test_a_filter_means_the_same_in_a_rule(filled, text, ids):
    filled.respond(None)
    filled.respond(500, when=text)
    struck = [id for id, make in BODIES.items() if post(filled.url, make()).status == 500]
    assert struck == ids.split()


def test_the_fields_that_read_an_events_history(receiver):
    receiver.respond("503,200", when="id:retried,failing")
    for id in ("once", "twice", "twice", "retried", "retried", "failing"):
        post(receiver.url, token(id))
    post(receiver.url, token("forged", OTHER_SECRET))

    expected = {
        "state:failing,rejected": "failing forged",
        "status:5xx": "retried failing",
        "status:401": "forged",
        "-status:2xx": "failing forged",
        "attempts:>1": "twice retried",
        "is:duplicated": "twice",
        "verified:false": "forged",
        "reason:bad-signature": "forged",
        "-reason:bad-signature attempts:1": "once failing",
    }
    found = {text: " ".join(event.id for event in receiver.events(text)) for text in expected}
    assert found == expected


@pytest.mark.parametrize(
    ("text", "wrong", "advice"),
    [
        ("cocoa evnt:x", "evnt", "Did you mean event?"),
        ("-state:failng", "failng", "Did you mean failing?"),
        ("attempts:many", "many", "not a count"),
        ("since:yesterday", "yesterday", "not a time"),
        ("status:200,6xx", "6xx", "not a status"),
        ("-state=failing", "=", "Write state: with a colon"),
        ("event: x", " ", "missing"),
        ('event:"open', '"open', "never closed"),
    ],
)
def test_a_mistake_is_pointed_at(text, wrong, advice):
    with pytest.raises(ParseError) as raised:
        Filter(text)
    assert text[raised.value.start : raised.value.end] == wrong
    assert advice in raised.value.problem


def test_every_example_in_the_help_is_one_term():
    assert {len(Filter(text).terms) for text, _ in EXAMPLES} == {1}
