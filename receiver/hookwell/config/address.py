"""How a running server is found, and how it keeps a directory to itself."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec
from msgspec import Struct

from hookwell.config.directory import Directory
from hookwell.errors import DirectoryInUse


class Address(Struct, frozen=True):
    """The contents of `control.json`."""

    url: str | None
    control: str
    token: str
    pid: int

    @classmethod
    def published(cls, directory: Directory, server: str = "receiver") -> "Address | None":
        """The address of the directory's receiver or emulator, if that is running."""
        if directory.remote and server == "receiver":
            return directory.remote.address()
        # One that was killed leaves its file behind, and its port may be another's by now.
        if directory.is_locked(server):
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(directory.address_file(server).read_bytes(), type=cls)
        return None

    @contextmanager
    def publish(self, directory: Directory, server: str = "receiver") -> Iterator[None]:
        path = directory.address_file(server)
        directory.write(path, msgspec.json.encode(self))
        try:
            yield
        finally:
            with suppress(OSError):  # If the directory was made anew, the file is another's.
                if path.read_bytes() == msgspec.json.encode(self):
                    path.unlink()

    def __repr__(self) -> str:
        return f"Address({self.url!r}, {self.control!r})"


@contextmanager
def exclusive_use(directory: Directory, server: str, advice: str) -> Iterator[None]:
    """Wait for a command that holds the directory for a moment, but not for another server."""
    with ExitStack() as stack:
        try:
            lock = directory.lock(server, lambda: not Address.published(directory, server))
            stack.enter_context(lock)
        except DirectoryInUse:
            if not (other := Address.published(directory, server)):
                raise
            raise DirectoryInUse(
                f"Another {server} is already running for {directory}, at {other.url} "
                f"(process {other.pid}). {advice}, or choose another directory with --dir."
            ) from None
        directory.address_file(server).unlink(missing_ok=True)  # A killed one leaves it behind.
        yield
