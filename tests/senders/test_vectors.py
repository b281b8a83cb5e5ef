import re

import pytest

from hookwell.config.settings import Sources
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.verifier import Verifier
from tests.senders import vectors

VECTORS = vectors.load()
SENDERS = Sources({"senders": {"standard": {"endpoint_id": "ep_1"}}}).load().senders


@pytest.mark.parametrize("case", VECTORS)
def test_what_the_vendor_takes_for_genuine_we_do_too(case):
    vector, name = VECTORS[case], case.partition(" ")[0]
    request, now = vectors.request_of(vector), vector["received"]
    # The others have the same secret, so that only its looks can tell whose it is.
    keyring = Keyring(Key(other, Secret(vector["secret"])) for other in SENDERS)
    verifier = Verifier(SENDERS, keyring, 2**20)
    found = verifier.verify(request, now)
    assert (found.sender, found.name, found.verified) == (name, vector["event"], True)

    altered = request.with_body(re.sub(rb"[a-y]", b"z", request.body[::-1], count=1)[::-1])
    if request.body and "?body" not in found.checks:
        assert not verifier.verify(altered, now).verified


def test_every_sender_said_to_be_confirmed_by_running_code_has_a_vector():
    claimed = {
        name for name in SENDERS if SENDERS.definition(name).confirmed in ("library", "server")
    }
    # Those two libraries are light, and test_others.py runs them.
    assert claimed == {case.partition(" ")[0] for case in VECTORS} | {"slack", "stripe"}
