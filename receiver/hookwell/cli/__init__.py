"""The command line. Commands import what they need when they run, so that each starts quickly."""

import os
import sys

import click

from hookwell.cli import archiving, emulating, helping, looking, sending, serving, steering
from hookwell.errors import HookwellError

hookwell = serving.hookwell
for module in (serving, steering, sending, looking, archiving, emulating, helping):
    for command in module.COMMANDS:
        hookwell.add_command(command)


def main() -> None:
    try:
        hookwell(prog_name="hookwell")
    except HookwellError as error:
        from hookwell.text import printable_lines

        click.echo(f"Error: {printable_lines(str(error))}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:  # Such as a full disk under a redirected stdout.
        place = f" ({error.filename})" if error.filename else ""
        click.echo(f"Error: {error.strerror}{place}.", err=True)
        os._exit(1)
