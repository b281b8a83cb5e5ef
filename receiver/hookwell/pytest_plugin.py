"""The pytest fixtures. Nothing heavy is imported until a test asks for one."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hookwell.testing import Emulator, Hookwell

_RECEIVER = pytest.StashKey["Hookwell"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hookwell(**settings): settings for the hookwell fixture")


@pytest.fixture
def hookwell(request: pytest.FixtureRequest) -> Iterator["Hookwell"]:
    """A real webhook receiver on a free port, for this test alone."""
    from hookwell.testing import Hookwell

    marker = request.node.get_closest_marker("hookwell")
    with Hookwell(**(marker.kwargs if marker else {})) as receiver:
        request.node.stash[_RECEIVER] = receiver
        yield receiver
        del request.node.stash[_RECEIVER]


@pytest.fixture
def hookwell_emulator() -> Iterator["Emulator"]:
    """A local Epoch webhook API with shortened waits, for this test alone."""
    from hookwell.testing import Emulator

    with Emulator() as emulator:
        yield emulator


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (receiver := item.stash.get(_RECEIVER, None)):
        report.sections.append(("Hookwell received", receiver.report()))
        if receiver.last_audit is not None:
            report.sections.append(("Hookwell audit", receiver.last_audit.text()))
    return report
