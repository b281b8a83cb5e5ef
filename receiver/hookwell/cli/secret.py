"""`hookwell secret`: the senders' signing secrets."""

import sys

import click

from hookwell.cli.common import Project, json_option, note, say, say_json, with_project
from hookwell.render.text import decode_text, plural
from hookwell.senders.keyring import Secret, secret_variable

MAX_SECRET = 4096


@click.group(invoke_without_command=True, no_args_is_help=True)
@with_project
def secret(project: Project) -> None:
    """Enter a sender's signing secret."""
    raise click.UsageError("Say what to do: `hookwell secret set`.")


@secret.command("set", context_settings={"allow_extra_args": True})
@with_project
@click.option("--sender", default="epoch", metavar="NAME", show_default=True, help="Whose secret.")
@click.option("--subscription", default="", metavar="ID", help="For this Epoch subscription only.")
@json_option
def set_secret(project: Project, sender: str, subscription: str, as_json: bool) -> None:
    """Read a secret from a hidden prompt or stdin, and use it at once.

    Deliveries that were rejected for want of it are recovered.
    """

    if click.get_current_context().args:  # Click's own message would repeat the secret.
        raise click.UsageError(
            "A secret is never an argument. Type it at the prompt, or pipe it in."
        )
    if sys.stdin.isatty():
        value = Secret(click.prompt("Secret", hide_input=True, err=True))
    elif len(typed := sys.stdin.buffer.read(MAX_SECRET + 1)) > MAX_SECRET:
        raise click.UsageError(f"That is over {MAX_SECRET} bytes. Pipe in the secret alone.")
    else:
        value = Secret(decode_text(typed, "The secret"))
    with project.connect() as receiver:
        entered = receiver.enter_secret(value, sender, subscription)
    if as_json:
        say_json(entered)
    else:
        recovered = f" Recovered {plural(entered.recovered, 'event')}." if entered.recovered else ""
        say(f"The secret is set.{recovered}")
    variable = secret_variable(sender.lower())
    if entered.overridden_by or (variable in project.environment and not subscription):
        note(f"{variable} will override it at the next start: unset or update that variable.")
