import ast
from pathlib import Path

import pytest

import hookwell
from hookwell_tui import advice
from tests.support import OTHER_SECRET, post, token

SHOWN_IN_THE_TUI = ("config", "outbound", "senders")


@pytest.fixture(scope="module")
def messages():
    """The string literals of the packages whose messages reach the TUI, except docstrings."""
    root, found = Path(hookwell.__file__).parent, []
    for path in (path for name in SHOWN_IN_THE_TUI for path in (root / name).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        found += [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    return [text for text in found if isinstance(text, str)]


@pytest.mark.parametrize(("old", "new"), [*advice.KEYS.items(), *advice.FIELDS.items()])
def test_each_command_and_flag_is_translated_in_a_real_message(messages, old, new):
    expected = f"(or press {new})" if old in advice.KEYS else new
    assert any(old in text and expected in advice.with_keys(text) for text in messages)


def test_flags_inside_a_command_are_left_alone():
    command = "`hookwell secret set --name second`"
    assert advice.with_keys(f"Add it with {command}.") == f"Add it with {command} (or press S)."


async def test_a_bad_signature_names_the_key_that_fixes_it(receiver, watch):
    post(receiver.url, token(secret=OTHER_SECRET))
    async with watch(size=(180, 44)) as user:
        await user.sees("bad-signature", "(or press S)")
