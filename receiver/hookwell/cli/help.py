"""The `filters` and `completion` commands."""

import click
from click.shell_completion import get_completion_class

from hookwell.cli.common import Project, paint, say, with_project
from hookwell.filters.fields import EXAMPLES


@click.command()
@with_project
def filters(project: Project) -> None:
    """Explain the filter language."""

    say("A filter is a space-separated list of terms. An event must match them all.\n")
    say("\n".join(f"  {paint(f'{term:24}', 'strong')} {meaning}" for term, meaning in EXAMPLES))


@click.command()
@with_project
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(project: Project, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, zsh:  eval "$(hookwell completion zsh)"
    fish:       hookwell completion fish | source
    """

    script = get_completion_class(shell)
    assert script
    root = click.get_current_context().find_root().command
    say(script(root, {}, "hookwell", "_HOOKWELL_COMPLETE").source())
