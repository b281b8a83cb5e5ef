"""`hookwell secret`: the senders' signing secrets."""

import sys

import click
from click.core import ParameterSource

from hookwell.cli.common import Command, Project, json_option, note, say, say_json, with_project
from hookwell.config.secret_store import SecretStore
from hookwell.control.messages import SecretInfo, SecretName
from hookwell.model import DEFAULT_SECRET
from hookwell.render.text import decode_text, plural, printable
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.keyring import ENTERED, GENERATED, OWN_KEY, Secret, secret_variable

MAX_SECRET = 4096


def describe_origin(sender: str, origin: str) -> str:
    option = "" if sender == DEFAULT_SENDER else f" --sender {sender}"
    if origin == GENERATED:
        return (
            f"generated for this directory; enter the real one with `hookwell secret set{option}`"
        )
    return "from `hookwell secret set`" if origin == ENTERED else f"from {origin}"


def read_secret() -> Secret:
    """For a command that allows extra arguments: Click's refusal would repeat the secret."""
    if click.get_current_context().args:
        raise click.UsageError(
            "A secret is never an argument. Type it at the prompt, or pipe it in. "
            "To name a sender, use an option: see --help."
        )
    if sys.stdin.isatty():
        return Secret(click.prompt("Secret", hide_input=True, err=True))
    if len(typed := sys.stdin.buffer.read(MAX_SECRET + 1)) > MAX_SECRET:
        raise click.UsageError(f"That is over {MAX_SECRET} bytes. Pipe in the secret alone.")
    return Secret(decode_text(typed, "The secret"))


def _which_secret(command: Command) -> Command:
    options = [
        click.option("--sender", default=DEFAULT_SENDER, metavar="NAME", show_default=True,
                     help="Whose secret."),
        click.option("--name", default=DEFAULT_SECRET, metavar="NAME", show_default=True,
                     help="Which of a sender's secrets. Any of them verifies."),
        click.option("--subscription", default="", metavar="ID",
                     help="For this subscription only."),
    ]  # fmt: skip
    for option in reversed(options):
        command = option(command)
    return command


@click.group(invoke_without_command=True, no_args_is_help=True)
@with_project
def secret(project: Project) -> None:
    """Manage the senders' signing secrets."""
    raise click.UsageError("Say what to do: `hookwell secret set`, `list` or `remove`.")


@secret.command("set", context_settings={"allow_extra_args": True})
@with_project
@_which_secret
@json_option
def set_secret(project: Project, sender: str, name: str, subscription: str, as_json: bool) -> None:
    """Read a secret from a hidden prompt or stdin, and use it at once.

    Deliveries that were rejected without it are recovered. For a sender that signs with a key
    pair, the secret is its public key.
    """
    value = read_secret()
    with project.connect() as receiver:
        entered = receiver.enter_secret(value, sender, subscription, name)
    if as_json:
        say_json(entered)
    else:
        recovered = f" Recovered {plural(entered.recovered, 'event')}." if entered.recovered else ""
        say(f"The secret is set.{recovered}")
    if click.get_current_context().get_parameter_source("sender") is ParameterSource.DEFAULT:
        note(f"It is for the sender {sender}. For any other, add --sender NAME.")
    if entered.replaced:
        note("It replaces the one before. To keep several in use, give each its own --name.")
    variable, is_default = (
        secret_variable(sender.lower()),
        not subscription and name == DEFAULT_SECRET,
    )
    if entered.overridden_by or (variable in project.environment and is_default):
        note(f"{variable} will override it at the next start: unset or update that variable.")


@secret.command("list")
@with_project
@json_option
def list_secrets(project: Project, as_json: bool) -> None:
    """List the secrets in use, without their values."""
    if project.await_server("receiver", 0):
        with project.connect() as receiver:
            secrets = receiver.secrets()
    else:
        keys = SecretStore(project.directory, project.sources().load()).keyring.keys
        secrets = [SecretInfo.of(key) for key in keys]
    if as_json:
        say_json(*secrets)
        return
    for one in secrets:
        scope = f"for subscription {printable(one.subscription)}, " if one.subscription else ""
        is_own_key = one.name == OWN_KEY and one.origin == GENERATED
        origin = (
            "generated for `send` and `check`"
            if is_own_key
            else describe_origin(one.sender, one.origin)
        )
        say(f"{one.sender:14} {one.name:12} {scope}{origin}")
    if not secrets:
        note("There are no secrets yet. `hookwell secret set` enters one.")


@secret.command("remove")
@with_project
@_which_secret
@json_option
def remove_secret(project: Project, as_json: bool, **which: str) -> None:
    """Stop using a secret. What it has verified stays verified."""
    with project.connect() as receiver:
        receiver.remove_secret(SecretName(**which))
    say_json({"removed": which}) if as_json else say("The secret is removed.")
