"""Running the TUI, with a receiver in another process so that painting never delays an answer."""

import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hookwell.cli.common import paint, say
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.emulator.client import EpochClient
from hookwell.errors import HookwellError
from hookwell.render import lines
from hookwell.store.prepare import prepare

if TYPE_CHECKING:
    from hookwell_tui.app import HookwellApp


def _import_tui() -> "type[HookwellApp]":
    # A key takes two or three frames to show its result, and Textual waits out each of them.
    os.environ.setdefault("TEXTUAL_FPS", "150")
    from hookwell_tui.app import HookwellApp

    return HookwellApp


def run_tui(directory: Directory, sources: Sources) -> None:
    gc.disable()  # Imports leave no garbage, so collecting would only slow the start.
    app = _import_tui()(directory, sources)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    app.run()
    sys.exit(app.return_code)


def run_together(directory: Directory, sources: Sources) -> None:
    with _child_receiver(directory, sources, _import_tui):
        run_tui(directory, sources)


def run_demo(*, with_tui: bool) -> None:
    from hookwell.emulator import demo, demo_app
    from hookwell.emulator.api import emulating
    from hookwell.server.background import in_thread

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(0))  # Unwinds, and so tidies up.
    sources, stop = Sources({"port": 0}), threading.Event()
    with tempfile.TemporaryDirectory(prefix="hookwell-demo-") as scratch:
        directory = Directory(Path(scratch))
        with (
            _child_receiver(directory, sources),
            in_thread(emulating(directory, time_scale=demo.TIME_SCALE)),
            in_thread(demo_app.running()) as app,
        ):
            receiver = Control.find(directory)
            activity = None if with_tui else receiver.activity("")
            arguments = EpochClient.find(directory), receiver, app, stop
            threading.Thread(target=demo.run_demo, args=arguments, daemon=True).start()
            try:
                for line in activity or ():
                    say(lines.activity_line(json.loads(line), paint))
                if with_tui:
                    run_tui(directory, sources)
            finally:
                stop.set()


@contextmanager
def _child_receiver(
    directory: Directory, sources: Sources, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[None]:
    # A mistake in the settings, and the progress of an upgrade, are best reported from here.
    sources.load()
    prepare(directory, sources)
    command = [sys.executable, "-P", "-m", "hookwell.cli.child"]
    pipe = subprocess.PIPE
    # Leaving the block closes the child's stdin, and waits for it to finish.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as child:
        assert child.stdin
        assert child.stdout
        child.stdin.write(pickle.dumps((directory, sources)))
        child.stdin.flush()
        meanwhile()
        try:
            failure = pickle.load(child.stdout)
        except EOFError:
            failure = "The receiver did not start. Run `hookwell serve` to see why.", 1
        if failure:
            error = HookwellError(failure[0])
            error.exit_code = failure[1]
            raise error
        yield
