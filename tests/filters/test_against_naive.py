"""Filters skip work in SQL where they can. That must never change what matches."""

import json
from decimal import Decimal, InvalidOperation
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookwell.testing import Hookwell
from tests.deliveries import github
from tests.support import SECRET, notification, post, token

WORDS = ["a", "A", "ß", "SS", "é", "É", "e\u0301", "Кофе", "КОФЕ", "a_b", "a%", "42.50", "150", "x"]
NUMBERS = [0, -1, 150, 150.0, 42.5, 2**53, 2**53 + 1, 2**64 + 1, 1e30]
leaves = st.sampled_from([*WORDS, *NUMBERS, True, None])
trees = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("pq"), inner),
    max_leaves=5,
)
paths = st.lists(st.sampled_from("pq"), max_size=2)


@pytest.fixture(scope="module")
def shared():
    with Hookwell(SECRET) as receiver:
        yield receiver


def values_at(value, path):
    if isinstance(value, list):
        items = value if path else [item for item in value if not isinstance(item, list)]
        return [found for item in items for found in values_at(item, path)]
    if isinstance(value, dict):
        return values_at(value[path[0]], path[1:]) if path and path[0] in value else []
    return [] if path else [value if isinstance(value, str) else json.dumps(value)]


def folded(text):
    return normalize("NFC", text.casefold())


def holds(text, sign, wanted):
    if not sign:
        return folded(text) == folded(wanted)
    try:
        difference = Decimal(text).compare(Decimal(wanted))
    except InvalidOperation:
        return False
    return difference in {"=": [0], ">": [1], "<": [-1], ">=": [0, 1], "<=": [-1, 0]}[sign]


terms = st.tuples(st.just(""), st.sampled_from([*WORDS, "true", "null"])) | st.tuples(
    st.sampled_from(["=", ">", "<", ">=", "<="]), st.sampled_from(NUMBERS).map(str)
)


@given(
    st.lists(trees, min_size=1, max_size=4),
    st.lists(st.tuples(paths, terms), min_size=5, max_size=8),
    st.booleans(),
)
def test_a_payload_field_matches_as_a_plain_walk_says(shared, documents, questions, escaped):
    shared.clear()
    for number, document in enumerate(documents):
        github(shared.url, str(number), json.dumps({"v": document}, ensure_ascii=escaped).encode())
    for path, (sign, wanted) in questions:
        term = f"{'.'.join(['payload', 'v', *path])}:{sign}{wanted}"
        matches = [
            any(holds(text, sign, wanted) for text in values_at(one, path)) for one in documents
        ]
        for prefix, kept in (("", True), ("-", False)):
            expected = [str(number) for number, match in enumerate(matches) if match is kept]
            assert [event.id for event in shared.events(prefix + term)] == expected, prefix + term


@pytest.mark.parametrize(
    "member",
    [
        '"n": 1, "n": 25',
        '"n"\r\n\t:\n25',
        '"\\u006e": "2\\u0035"',
        '"n": [1, "25"]',
        '"x\\"n": 1, "n": 25',
    ],
)
def test_a_value_is_found_however_it_is_written(shared, member):
    shared.clear()
    github(shared.url, "one", f'{{"v": {{{member}}}, "n": 7}}'.encode())
    for term in ("25", '"25"', "2*", "*5", ">20", "=25.0"):
        assert len(shared.events(f"payload.v.n:{term}")) == 1, term
    for term in ("7", "2", "=7", ">25"):
        assert shared.events(f"payload.v.n:{term}") == [], term


def test_a_long_value_is_found_by_its_end(shared):
    shared.clear()
    github(shared.url, "one", b'{"text": "%bz", "n": %b9}' % (b"a" * 300, b"1" * 300))
    assert len(shared.events("payload.text:*az payload.n:*19 payload.n:>1e299")) == 1


def test_names_and_free_text_match_in_any_scripts_case(shared):
    shared.clear()
    for word in WORDS:
        post(shared.url, token(notification(event=f"<{word}>")))
    for word in WORDS:
        expected = [f"<{other}>" for other in WORDS if folded(other) == folded(word)]
        for term in (f"event:<{word}>", f"<{word}>"):
            assert [event.name for event in shared.events(term)] == expected, term
