"""Making sure that a directory's database is in today's format before anything opens it."""

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.errors import DirectoryInUse, StorageError
from hookwell.store.schema import EVENTS


def prepare(directory: Directory, sources: Sources) -> None:
    """Make or upgrade the database, under the lock that a running receiver holds."""

    def is_current() -> bool:
        try:
            return EVENTS.stored_format(directory.database) == EVENTS.format
        except StorageError:
            if directory.is_locked("receiver") and not Address.published(directory):
                return False  # Another command is upgrading it, and has it to itself.
            raise

    def worth_waiting() -> bool:
        return not Address.published(directory) and not is_current()

    if directory.remote or is_current():
        return
    try:
        with directory.lock("receiver", worth_waiting):
            if not (format := EVENTS.stored_format(directory.database)):
                EVENTS.prepare(directory.database)
            elif format < EVENTS.format:
                from hookwell.store.upgrade import upgrade

                upgrade(directory.database, sources.load().senders)
    except DirectoryInUse:
        if is_current():
            return
        if older := Address.published(directory):
            raise DirectoryInUse(
                f"An older Hookwell is running for {directory} (process {older.pid}). Stop it, "
                "and this one will upgrade the database. Or choose another directory with --dir."
            ) from None
        raise
