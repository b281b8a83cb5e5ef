import hashlib

import pytest

from hookwell.payload import jsontext
from hookwell.payload.fingerprint import fingerprint

COMPACT = [
    '{"a":[1.10,1e400,-0,NaN,18446744073709551617,true,null,{},[]]}',
    '{"é":"кофе 😀 \x7f \u2028 / \\" \\\\ \\b\\f\\n\\r\\t\\u0000\\u001f"}',
    '{"half a pair":"\\u00e9\\ud83d","n":1.10,"whole":"é"}',
]


@pytest.mark.parametrize("text", COMPACT)
def test_every_value_is_written_as_it_was_read(text):
    assert jsontext.dump_exact(jsontext.parse_exact(text)) == text
    assert jsontext.dump(jsontext.parse_exact(jsontext.pretty(text))) == text


@pytest.mark.parametrize("text", COMPACT)
def test_a_fingerprint_stays_what_older_databases_hold(text):
    assert fingerprint(jsontext.pretty(text)) == hashlib.sha256(text.encode()).hexdigest()[:20]


def test_a_tests_own_values_keep_their_type(receiver):
    class Markup(str):
        pass

    signed = receiver.sign({"note": Markup("12"), "n": float("nan")}, sender="github")
    assert signed.body == '{"note":"12","n":NaN}'
