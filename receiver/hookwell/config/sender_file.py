"""Adding a sender to the user's settings file."""

from pathlib import Path

from hookwell.config.settings import parse_settings
from hookwell.errors import HookwellError, UsageError
from hookwell.render.text import read_text


def add_sender(file: Path, name: str, toml: str) -> None:
    """It is appended, so that the file's bytes, permissions and links stay as they are."""
    before = read_text(file) if file.exists() else ""
    if name in parse_settings(before, file).get("senders", {}):
        raise UsageError(f"{file} has [senders.{name}] already. Remove it, or use another --name.")
    gap = "" if not before else "\n" if before.endswith("\n") else "\n\n"
    addition = (gap + toml).replace("\n", "\r\n" if "\r\n" in before else "\n")
    try:
        parse_settings(before + addition, file)
    except UsageError:
        problem = f"{file} has its senders in an inline table. Add this one to it by hand."
        raise HookwellError(problem) from None
    try:
        with file.open("ab") as output:
            output.write(addition.encode())
    except OSError as error:
        raise HookwellError(f"Cannot write to {file}: {error.strerror}.") from None
