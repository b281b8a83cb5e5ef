"""What commands share: their options, where they work, and how they print."""

import functools
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hookwell.errors import NotRunning

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from hookwell.config.directory import Directory
    from hookwell.config.settings import Sources
    from hookwell.control.client import Control
    from hookwell.store.reader import Reader

Command = TypeVar("Command", bound=Callable[..., Any])

START_UP = 5
"""How long a command that needs a server waits for one."""
OFF = "off", "none", "stop", "clear"
"""What people type when they mean --clear."""

_NEGATED_TERM = re.compile(r"-(?!-|[hny]$|n[0-9]+$).")
_STYLES: dict[str, dict[str, Any]] = {
    "good": {"fg": "green"},
    "bad": {"fg": "red", "bold": True},
    "warn": {"fg": "yellow"},
    "dim": {"dim": True},
    "strong": {"bold": True},
}


class Project:
    """The data directory and the sources of settings that a command works with."""

    def __init__(self, directory: Path | None, config: Path | None) -> None:
        from hookwell.config.directory import DEFAULT, Directory
        from hookwell.config.environment import read_environment

        self.environment = read_environment()
        named = self.environment.get("HOOKWELL_DIR")
        self.local_directory = Directory(directory or (Path(named.reveal()) if named else DEFAULT))
        self.config, self._directory_given = config, directory is not None

    @functools.cached_property
    def directory(self) -> "Directory":
        """If HOOKWELL_CONTROL_URL is set, its events and address come from that receiver."""
        if "HOOKWELL_CONTROL_URL" not in self.environment:
            return self.local_directory
        from hookwell.config.directory import Directory
        from hookwell.control.remote import RemoteReceiver

        if self._directory_given:
            note("HOOKWELL_CONTROL_URL is set, so events come from that receiver, not from --dir.")
        return Directory(self.local_directory.path, RemoteReceiver.named_in(self.environment))

    def sources(self, **flags: Any) -> "Sources":
        from hookwell.config.settings import SETTINGS_FILE, Sources

        given = {name: value for name, value in flags.items() if value not in (None, (), {})}
        return Sources(given, self.environment, self.config or SETTINGS_FILE)

    def running(self) -> "Control":
        from hookwell.control.client import Control

        if not self.await_server("receiver", START_UP) and self.directory.remote:
            raise NotRunning(self.directory.remote.missing)
        return Control.find(self.directory)

    def await_server(self, server: str, seconds: float) -> bool:
        """A script may have started it in the background only a moment ago."""
        from hookwell.config.address import Address

        started, told = time.monotonic(), False
        while not Address.published(self.directory, server):
            waited = time.monotonic() - started
            if waited >= seconds:
                return False
            if waited > 1 and not told:
                note(f"Waiting for the {server} to start: {self.directory}")
                told = True
            time.sleep(0.02)
        return True

    def reader(self) -> "Reader":
        from hookwell.store.prepare import prepare
        from hookwell.store.reader import Reader

        if self.directory.remote:
            self.running()
        elif os.path.exists(self.directory.database):  # noqa: PTH110 - it must not raise
            prepare(self.directory, self.sources())
        return Reader(self.directory)

    def connect(self) -> "AbstractContextManager[Control]":
        from hookwell.server.connect import connect

        if self.directory.remote:
            self.running()
        return connect(self.directory, self.sources())


def with_project(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --dir and --config, before or after the command's name, and passes a `Project` first."""

    @click.option(
        "--dir",
        "directory",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="The data directory.  [default: $HOOKWELL_DIR or ./.hookwell]",
    )
    @click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        metavar="FILE",
        help="The settings file.  [default: ./hookwell.toml]",
    )
    @functools.wraps(function)
    def command(directory: Path | None, config: Path | None, **arguments: Any) -> None:
        context = click.get_current_context()
        directory = context.meta["directory"] = directory or context.meta.get("directory")
        config = context.meta["config"] = config or context.meta.get("config")
        if context.invoked_subcommand is None:
            function(Project(directory, config), **arguments)
        elif misplaced := _given_options(context, arguments):
            raise click.UsageError(f"Put {misplaced[0]} after `{context.invoked_subcommand}`.")

    return command


def _given_options(context: click.Context, names: Iterable[str]) -> list[str]:
    typed = click.core.ParameterSource.COMMANDLINE
    given = {name for name in names if context.get_parameter_source(name) is typed}
    return [option.opts[0] for option in context.command.params if option.name in given]


json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON lines.")


class FilterCommand(click.Command):
    """Takes `-sender:github` for a term of the filter, and still refuses an unknown --option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {n for o in self.params if not getattr(o, "is_flag", True) for n in o.opts}
        masked = [
            # A leading space hides the minus from the parser, and means nothing in a filter.
            f" {word}" if _NEGATED_TERM.match(word) and before not in takes_value else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, masked)


def filter_argument(*, required: bool = False) -> Callable[[Command], Command]:
    return click.argument(
        "filter",
        nargs=-1,
        required=required,
        metavar="FILTER" if required else "[FILTER]",
        callback=lambda context, parameter, words: " ".join(words).strip(),
        shell_complete=_complete_filter,
    )


def _complete_filter(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from hookwell.filters.fields import FIELDS

    terms = [
        f"{name}:{choice}" for name, field in FIELDS.items() for choice in field.choices or [""]
    ]
    return [term for term in terms if term.startswith(typed)]


@functools.cache
def _colourful() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def paint(text: str, tone: str) -> str:
    return click.style(text, **_STYLES[tone]) if _colourful() else text


def say(text: str) -> None:
    write(text.encode(errors="replace") + b"\n")


def say_json(*values: object) -> None:
    import msgspec

    write(msgspec.json.Encoder().encode_lines(values))


def write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    """Print to stderr, so that a pipe does not get it."""
    click.echo(text, err=True)


set_option = click.option(
    "--set", "assignments", multiple=True, metavar="PATH=VALUE",
    help="Change a value first, as in data.count=3. Repeatable.",
)  # fmt: skip
attempt_option = click.option(
    "--attempt", type=click.IntRange(1), metavar="N",
    help="Use the event's Nth attempt.  [default: the accepted one, or else the first]",
)  # fmt: skip
unmasked_option = click.option("--unmasked", is_flag=True, help="Do not mask credentials.")


def parse_headers(context: Any, parameter: Any, headers: tuple[str, ...]) -> dict[str, str]:
    if any(":" not in header for header in headers):
        raise click.BadParameter('write it like "Name: value".')
    pairs = (header.split(":", 1) for header in headers)
    return {name.strip(): value.strip() for name, value in pairs}


def target_options(command: Command) -> Command:
    """Options for reaching the user's app. They fill the fields of a `Target`."""
    options = [
        click.option("--forward-header", "headers", multiple=True, metavar="'NAME: VALUE'",
                     callback=parse_headers,
                     help="Add a header for your app, Host included. Repeatable."),
        click.option("--ca-file", metavar="FILE", help="Also trust this certificate authority.",
                     type=click.Path(exists=True, dir_okay=False, resolve_path=True)),
        click.option("--insecure", is_flag=True, default=None,
                     help="Do not check your app's certificate."),
    ]  # fmt: skip
    for option in reversed(options):
        command = option(command)
    return command
