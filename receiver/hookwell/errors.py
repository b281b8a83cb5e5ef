"""Errors that a user can fix. Their text names the cause and the fix."""


class HookwellError(Exception):
    """The thing asked for did not happen."""

    exit_code = 1


class UsageError(HookwellError):
    """What was asked for makes no sense as written."""

    exit_code = 2


class ParseError(UsageError):
    """A mistake at a known place in one line of text, such as a filter or a plan."""

    def __init__(self, problem: str, text: str, start: int, end: int) -> None:
        super().__init__(f"{problem}\n  {text}\n  {' ' * start}{'^' * max(1, end - start)}")
        self.problem = problem
        self.start = start
        self.end = end


class StorageError(HookwellError):
    """The database cannot be read or written."""


class EventDeleted(HookwellError):
    def __init__(self) -> None:
        super().__init__("That event has just been deleted.")


class NotRunning(HookwellError):
    """No receiver answers for the directory."""


class DirectoryInUse(HookwellError):
    """Another process is serving from the directory."""
