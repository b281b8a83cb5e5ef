"""The command line: a module for each command or family of commands."""

import os
import sys

import click

from hookwell.cli.serve import hookwell
from hookwell.errors import HookwellError
from hookwell.render.text import printable_lines


def main() -> None:
    try:
        hookwell(prog_name="hookwell")
    except HookwellError as error:
        click.echo(f"Error: {printable_lines(str(error))}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:  # Such as a full disk under a redirected stdout.
        place = f" ({error.filename})" if error.filename else ""
        click.echo(f"Error: {error.strerror or error}{place}.", err=True)
        os._exit(1)
