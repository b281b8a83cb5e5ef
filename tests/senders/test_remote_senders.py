"""`hookwell senders` beside a receiver that has other settings."""

from pathlib import Path

from tests.support import run


def test_it_says_whose_senders_it_lists_and_which_token_is_wrong(serve, monkeypatch, tmp_path):
    Path("hookwell.toml").write_text('[senders.strip]\nheader = "X-Strip"\n')
    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", "5f1d0c9a7be34c2e8d6a41b7f0c3e95d")
    server = serve("--control", "127.0.0.1:0")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setenv("HOOKWELL_CONTROL_URL", server.addresses["control"])

    result = run("senders", "Strip")
    assert (result.returncode, "Did you mean" in result.stderr) == (1, False)
    assert "That receiver has a sender named strip" in result.stderr
    assert "also has: strip." in run("senders").stderr
    result = run("senders", "stripe")
    assert (result.returncode, "this directory's" in result.stderr) == (0, True)

    monkeypatch.setenv("HOOKWELL_CONTROL_TOKEN", "wrong")
    assert "Set HOOKWELL_CONTROL_TOKEN" in run("list").stderr
