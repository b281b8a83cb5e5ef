"""The examples of docs/auditing.md run."""

import re

import pytest

from hookwell.audit.sender.cases import CASES
from tests import test_docs
from tests.test_docs import ROOT, blocks

PAGE = "docs/auditing.md"


@pytest.mark.parametrize("script", blocks(PAGE, "sh"), ids=["staged", "stored"])
def test_a_shell_example_runs(script, app):
    test_docs.test_a_shell_example_runs(script, app)


def test_the_python_examples_pass(pytester):
    source = "\n\n".join(blocks(PAGE, "python"))
    pytester.makepyfile(source)
    pytester.runpytest_subprocess().assert_outcomes(passed=source.count("def test_"))


def test_the_table_has_every_case():
    table = (ROOT / PAGE).read_text().split("## Cases")[1].split("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `([a-z-]+)`", table)) == set(CASES)
