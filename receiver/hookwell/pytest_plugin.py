"""The pytest fixtures. Nothing heavy is imported until a test asks for one.

Every suite in the environment loads this, so it uses only what pytest 6.2 has.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pluggy import Result

    from hookwell.testing import Emulator, Hookwell

_RECEIVERS: dict[pytest.Item, Hookwell] = {}


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hookwell(**settings): settings for the hookwell fixture")


@pytest.fixture
def hookwell(request: pytest.FixtureRequest) -> Iterator[Hookwell]:
    """A real webhook receiver on a free port, for this test alone."""
    from hookwell.testing import Hookwell

    marker = request.node.get_closest_marker("hookwell")
    with Hookwell(**{"private": True, **(marker.kwargs if marker else {})}) as receiver:
        _RECEIVERS[request.node] = receiver
        yield receiver
        del _RECEIVERS[request.node]


@pytest.fixture
def hookwell_emulator() -> Iterator[Emulator]:
    """A local Epoch webhook API with shortened waits, for this test alone."""
    from hookwell.testing import Emulator

    with Emulator() as emulator:
        yield emulator


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, Result[pytest.TestReport], None]:
    outcome = yield
    receiver = _RECEIVERS.get(item)
    if receiver and not outcome.excinfo and (report := outcome.get_result()).failed:
        report.sections.append(("Hookwell received", receiver.report()))
        if receiver.last_audit is not None:
            report.sections.append(("Hookwell audit", receiver.last_audit.text()))
