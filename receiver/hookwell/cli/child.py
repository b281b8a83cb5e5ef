"""Runs the receiver as a child process of the TUI. It stops when its stdin closes, so it never
outlives the TUI."""

import asyncio
import os
import pickle
import sys

from hookwell.cli.headless import run_until_signalled
from hookwell.errors import HookwellError
from hookwell.server.receiver import receiving


async def _serve(stop: asyncio.Event) -> None:
    directory, sources = pickle.load(sys.stdin.buffer)
    try:
        async with receiving(directory, sources):
            _report(None)
            loop = asyncio.get_running_loop()
            loop.add_reader(sys.stdin, stop.set)
            await stop.wait()
            loop.remove_reader(sys.stdin)
    except HookwellError as error:
        _report((str(error), error.exit_code))


def _report(failure: tuple[str, int] | None) -> None:
    os.write(sys.stdout.fileno(), pickle.dumps(failure))


if __name__ == "__main__":
    run_until_signalled(_serve)
