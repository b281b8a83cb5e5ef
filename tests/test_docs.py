"""The documentation's examples run, and its generated parts are current."""

import os
import re
import runpy
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import jwt
import pytest

from hookwell.config.settings import Sources
from hookwell.emulator import scenarios
from tests.support import HOOKWELL, OTHER_SECRET, PATIENCE, SECRET

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "sample_payloads/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


def careful_endpoint(request):
    try:
        claims = jwt.decode(request.body, SECRET, ["HS256"], issuer="epoch-fm-api")
    except jwt.InvalidTokenError:
        return 401, {}, b""
    return (200 if claims.get("sub") in ("my-subscription", "hookwell-local") else 401), {}, b""


SCRIPTS = [
    *blocks("docs/recipes.md", "sh"),
    *(f"hookwell serve &\n{script}" for script in blocks("docs/faults.md", "sh")),
    "hookwell serve &\nexec <<< $HOOKWELL_SECRET\n" + blocks("README.md", "sh")[1],
]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.splitlines()[-1][:40])
def test_a_shell_example_runs(script, app):
    app.answer = careful_endpoint
    script = script.replace("localhost:3000", app.url).replace("emulate --", "emulate --port 0 --")
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = script.replace("localhost:8790", f"localhost:{free.getsockname()[1]}")
    environment = os.environ | {
        "PATH": f"{Path(HOOKWELL).parent}:{os.environ['PATH']}",
        "HOOKWELL_PORT": "0",
        "HOOKWELL_SECRET": SECRET,
        "NEW_SECRET": OTHER_SECRET,
    }
    with subprocess.Popen(
        ["bash", "-ec", script], env=environment, start_new_session=True
    ) as shell:
        try:
            assert shell.wait(2 * PATIENCE) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def test_the_python_examples_pass(pytester):
    source = "\n\n".join(blocks("docs/testing.md", "python"))
    pytester.makepyfile(source)
    # The examples call PyJWT as apps do, in a form that its newest releases deprecate.
    result = pytester.runpytest_subprocess("--asyncio-mode=auto", "-Wignore:Passing a key")
    result.assert_outcomes(passed=source.count("def test_"))


def test_the_settings_and_scenario_examples_load():
    file = Path("hookwell.toml")
    file.write_text(blocks("docs/settings.md", "toml")[0] + blocks("docs/senders.md", "toml")[0])
    settings = Sources(file=file).load()
    assert ("acme" in settings.senders, len(settings.rules)) == (True, 2)

    Path("mine.json").write_text(blocks("docs/emulator.md", "json")[0])
    paid, refunded = scenarios.load("mine.json")
    assert paid["resource_id"] == refunded["resource_id"] != "{{order}}"


def test_the_generated_parts_are_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]
    assert [path.name for path, text in pages() if path.read_text() != text] == [], (
        "run `make docs`"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_every_page_is_in_the_readme(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_only_the_senders_and_the_emulator_know_epoch():
    faces = {"cli/commands.py", "cli/emulate.py", "cli/launch.py", "pytest_plugin.py"}
    sources = [path for top in ("receiver", "tui") for path in ROOT.glob(f"{top}/*/**/*.*")]
    knowing = {
        "/".join(path.relative_to(ROOT).parts[2:])
        for path in sources
        if path.suffix in (".py", ".sql")
        and re.search(r"(?i)epoch|[\"'.]notification\b", path.read_text())
    }
    assert {name for name in knowing if not re.search("senders/|emulator", name)} <= faces
