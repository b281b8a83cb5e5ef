import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from hookwell.testing import Hookwell
from tests.support import SECRET, App, Process

SOAK = bool(os.environ.get("HOOKWELL_SOAK"))

settings.register_profile(
    "hookwell",
    derandomize=not SOAK,
    max_examples=5000 if SOAK else 150,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("hookwell")


def pytest_collection_modifyitems(items):
    """The tests' own apps call PyJWT as most people do. As a mark, this holds under -W error."""
    for item in items:
        item.add_marker(pytest.mark.filterwarnings(r"ignore:Passing a key that::(tests\.|test_)"))


@pytest.fixture(autouse=True)
def _isolate(tmp_path, monkeypatch):
    """No test sees the developer's own settings, secrets or theme."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("HOOKWELL_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


@pytest.fixture
def receiver(request):
    marker = request.node.get_closest_marker("hookwell")
    with Hookwell(SECRET, **(marker.kwargs if marker else {})) as running:
        yield running


@pytest.fixture
def stopped_app():
    app = App()
    yield app
    app.stop()


@pytest.fixture
def app():
    app = App().start()
    yield app
    app.stop()


@pytest.fixture
def start(tmp_path):
    """Starts `hookwell serve` or `emulate` as a real process."""
    processes, numbers = [], count()

    def start_one(*words, **options):
        processes.append(Process(*words, log=tmp_path / f"log-{next(numbers)}", **options))
        return processes[-1]

    yield start_one
    for process in processes:
        process.kill()


@pytest.fixture
def serve(start, monkeypatch):
    """A receiver's process with the shared secret, on ./.hookwell."""
    monkeypatch.setenv("HOOKWELL_SECRET", SECRET)
    return lambda *words, **options: start("serve", *words, **options)


@pytest.fixture
def data(tmp_path):
    return tmp_path / ".hookwell"
