"""What holds for every built-in sender."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from hookwell.config.settings import Sources
from hookwell.outbound.messages import SendRequest
from hookwell.senders import DEFAULT_SENDER, UNKNOWN, samples
from hookwell.senders.catalog import built_in, envelopes
from hookwell.senders.definition import Definition, HandshakeDefinition
from hookwell.senders.keyring import Keyring
from hookwell.senders.toml_text import definition_text
from hookwell.senders.verifier import Verifier
from hookwell.testing import Hookwell
from tests.support import SECRET, json_lines, run

SENDERS = built_in()
NAMES = [name for name in SENDERS if name != UNKNOWN]
SIGNING = [name for name in NAMES if SENDERS[name].scheme.uses_secret]
URL = "https://hooks.example.com/in"


def sample_of(name):
    own = (sample for sample, path in samples.catalog().items() if path.parent.name == name)
    return SENDERS[name].definition.sample or next(own)


def draft(name):
    message = SendRequest(sample_of(name)).draft(SENDERS)[1].to(URL.removesuffix("in"))
    return SENDERS[name].addressed(
        message.with_headers({"Host": "hooks.example.com"}),
        SENDERS[name].subscription(message, Keyring([])),
    )


@pytest.fixture(scope="module")
def keyring():
    return Keyring(SENDERS[name].missing_key(Keyring([])) for name in SIGNING)


@pytest.fixture(scope="module")
def shared():
    """One secret for nearly all, so that only their looks tell senders apart."""
    with Hookwell(SECRET) as receiver:
        yield receiver


@pytest.mark.parametrize("name", SIGNING)
def test_its_sample_is_recognised_verified_and_replayed(shared, name):
    first, second = (shared.send(sample_of(name), attempts=1) for _ in range(2))
    assert (first.status, second.status) == (200, 200)
    events = shared.events(f"sender:{name}")
    assert [event.verified for event in events] == [True] * len(events)
    # Without an id, a signed sample is the same event each time.
    assert len(events) == (2 if first.id or SENDERS[name].repeats else 1)
    assert (events[0].name == "(unnamed)") <= (name == "dropbox")

    replayed = shared.replay(f"sender:{name}", shared.url)
    assert {(one.status, one.signed_afresh) for one in replayed} == {(200, True)}
    assert shared.events(f"sender:{name} is:changed") == []


@pytest.mark.parametrize("name", SIGNING)
def test_every_forgery_is_one_that_the_scheme_detects(keyring, name):
    sender, now = SENDERS[name], time.time()
    scheme, verifier = sender.scheme, Verifier(SENDERS, keyring, 2**20)
    key = scheme.key_bytes(sender.signing_key(keyring).secret)
    assert verifier.verify(scheme.sign(draft(name), [key], now), now).verified

    stranger = scheme.key_bytes(scheme.generate_secret())
    assert verifier.verify(scheme.sign(draft(name), [stranger], now), now).reason == "bad-signature"
    if scheme.tolerance:
        old = scheme.sign(draft(name), [key], now - scheme.tolerance - 60)
        assert verifier.verify(old, now).reason == "expired"
    forgeries = list(scheme.forgeries(lambda: draft(name), key, now))
    accepted = [one.name for one in forgeries if verifier.verify(one.request, now).verified]
    # Any subscription is admitted unless the settings name some.
    assert (bool(forgeries), set(accepted) - {"a wrong subject"}) == (True, set())


@pytest.mark.parametrize("name", ["paypal", "sns"])
def test_a_sender_that_needs_a_certificate_is_recognised_and_says_so(shared, name):
    assert shared.send(sample_of(name), attempts=1).status == 401
    (attempt,) = shared.attempts(shared.events(f"sender:{name}")[0])
    assert "certificate that must be downloaded" in attempt.explanation

    with Hookwell(senders={name: {"verify": "none"}}) as trusting:
        assert trusting.send(sample_of(name), attempts=1).status == 200
        assert not trusting.wait(f"sender:{name}").verified


def test_only_the_default_sender_has_an_envelope():
    named = {name: SENDERS.definition(name).envelope for name in SENDERS}
    assert [name for name in named if named[name]] == [DEFAULT_SENDER]
    assert envelopes() == [named[DEFAULT_SENDER]]


def test_starting_reads_one_definition_and_imports_no_cryptography():
    script = """
import sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
from pathlib import Path
from hookwell.config.directory import Directory
from hookwell.config.live import LiveConfig
from hookwell.config.settings import Sources
LiveConfig(Directory(Path("data")), Sources().load())
print([Path(name).stem for name in opened if name.endswith(".toml")], "cryptography" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "['epoch'] False\n"


def test_each_printed_definition_is_one_that_a_user_could_write():
    names = [name for name in NAMES if name != DEFAULT_SENDER]
    (file := Path("hookwell.toml")).write_text("".join(definition_text(n, SENDERS) for n in names))
    written = Sources(file=file).load().senders
    file.write_text("".join(definition_text(name, written) for name in names))
    for senders in (written, Sources(file=file).load().senders):
        for name in names:
            assert replace(senders.definition(name), like=None) == SENDERS.definition(name)


def test_the_command_lists_the_senders_and_how_each_was_confirmed():
    Path("hookwell.toml").write_text('[senders.mine]\nlike = "stripe"\npath = "/mine"')
    listed = {one["name"]: one["confirmed"] for one in json_lines(run("senders", "--json").stdout)}
    assert [name for name in listed if not listed[name]] == ["mine"]
    assert list(listed) == [*NAMES, "mine"]
    assert run("senders", "Twilio").stdout.startswith('[senders.twilio]\ntitle = "Twilio"')
    assert "Did you mean twilio?" in run("senders", "twillio").stderr


def test_the_docs_name_every_key():
    page = (Path(__file__).parents[2] / "docs/senders.md").read_text()
    keys = (*Definition.__struct_fields__, *HandshakeDefinition.__struct_fields__)
    assert [key for key in keys if f"`{key}" not in page and f".{key}]]" not in page] == []
