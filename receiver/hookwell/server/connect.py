"""Reaching a directory's receiver, whether or not one is running."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.errors import DirectoryInUse, NotRunning
from hookwell.store.prepare import prepare


@contextmanager
def connect(directory: Directory, sources: Sources) -> Iterator[Control]:
    """A client of the running receiver. If none runs, one starts with no delivery port.

    Either way there is one writer, and one way to do each thing.
    """
    prepare(directory, sources)
    with ExitStack() as stack:
        if not (address := Address.published(directory)):
            if directory.remote:
                raise NotRunning(directory.remote.missing)
            from hookwell.server.background import in_thread  # aiohttp is slow to import.
            from hookwell.server.receiver import offline_receiver

            receiver = in_thread(offline_receiver(directory, sources.load()))
            try:
                address = stack.enter_context(receiver).address
            except DirectoryInUse:
                address = Control.find(directory).address  # One was just starting.
        yield Control(address)
