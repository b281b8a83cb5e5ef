import re
from pathlib import Path

import pytest

from hookwell.config.environment import read_environment
from hookwell.config.settings import Sources
from hookwell.errors import UsageError
from tests.support import post, token

FILE = Path("hookwell.toml")


def load(**flags):
    return Sources(flags, read_environment(), FILE).load()


def test_flags_beat_the_environment_which_beats_dotenv_which_beats_the_file(monkeypatch):
    FILE.write_text("port = 1")
    assert load().port == 1
    Path(".env").write_text("HOOKWELL_PORT=2")
    assert load().port == 2
    monkeypatch.setenv("HOOKWELL_PORT", "3")
    assert (load().port, load(port=4).port) == (3, 4)


def test_files_as_people_save_them():
    FILE.write_bytes(
        b'\xef\xbb\xbf Port = "9" \r\nAccept-Unverified = true\r\n'
        b'forward = " localhost:3000/x "\r\n'
        b'[[Rules]]\r\nPLAN = 503\r\n[limits]\r\nbody = "1 MiB"'
    )
    Path(".env").write_bytes(b"\xef\xbb\xbfexport hookwell_secret = 'a$b ' \r\n")
    settings = load()
    assert (settings.port, settings.accept_unverified) == (9, True)
    assert (settings.forward.url, settings.limits.body) == ("http://localhost:3000/x", 2**20)
    assert settings.rules[0].plan == 503
    assert settings.secrets["HOOKWELL_SECRET"].reveal() == "a$b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("port = ", "not valid TOML"),
        ("prot = 1", "Did you mean port?"),
        ("port = 99999", "`port`"),
        ("port = 1\nPORT = 2", "set twice"),
        ('secret = "hunter2"', "hookwell secret set"),
        ('respond = "5oo"', "Bad plan"),
        ('[[rules]]\nplan = 500\nwen = "x"', "Did you mean when?"),
        ('[[routes]]\nto = "ftp://x"', "not an HTTP URL"),
        ('forward = "http://me:hunter2@x:y"', "not an HTTP URL"),
        ('[limits]\nbody = "big"', "not a size"),
        ('[limits]\nforward = "localhost:3000"', "Move it above"),
        ('[routes]\nto = "localhost:3000"', "with two brackets"),
        ('[senders.acme]\nheader = "X"\nsigned = "{url}"', "must hold {body}"),
        ('[senders.epoch]\nheader = "X"', "taken"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(text, message):
    FILE.write_text(text)
    with pytest.raises(UsageError, match=f"(?s)hookwell.toml: .*{re.escape(message)}") as raised:
        load()
    assert "hunter2" not in str(raised.value)


def test_another_encoding_is_named():
    FILE.write_text("port = 1", "utf-16")
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        load()


def test_a_file_saved_by_rename_applies_and_a_broken_one_changes_nothing(serve):
    def save(text):
        Path("draft").write_text(text)
        Path("draft").replace(FILE)

    server = serve()
    save("respond = 503")
    server.await_text("Applied hookwell.toml")
    assert post(server.url, token()).status == 503
    save('respond = "5oo"')
    server.await_text("The old settings stay in force. hookwell.toml: Bad plan")
    assert post(server.url, token()).status == 503
