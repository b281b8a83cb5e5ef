"""`hookwell learn`: a sender's scheme from one of its requests."""

import click

from hookwell.cli.common import (
    Project,
    attempt_option,
    json_option,
    note,
    say,
    say_json,
    with_project,
)
from hookwell.cli.secret import read_secret
from hookwell.config.secret_store import SecretStore
from hookwell.errors import HookwellError, UsageError
from hookwell.http_messages import Request
from hookwell.model import Event
from hookwell.render.text import plural
from hookwell.senders import catalog
from hookwell.senders.learning import explain, learn


@click.command("learn", context_settings={"allow_extra_args": True})
@with_project
@click.argument("id")
@click.option("--name", metavar="NAME", help="What to call the sender.")
@click.option("--save", is_flag=True,
              help="Add it to hookwell.toml, store the secret and recover its events.")  # fmt: skip
@click.option("--sender", metavar="NAME", help="The event's sender, if several use that id.")
@attempt_option
@json_option
def learn_sender(
    project: Project,
    id: str,
    name: str | None,
    save: bool,
    sender: str | None,
    attempt: int | None,
    as_json: bool,
) -> None:
    """Work out a stored request's scheme from its secret, and print the TOML.

    The secret is read from a hidden prompt or stdin. Without --name, it asks for no secret, and
    explains why a bad signature does not match the secrets that you have entered.
    """
    from hookwell.server.save_sender import other_requests, save_sender

    sources = project.sources()
    senders = sources.load().senders
    with project.reader() as reader:
        event = reader.resolve(id, sender)
        chosen = reader.attempt(event, attempt)
        request, others = reader.exchange(chosen.id)[0], other_requests(reader, event, chosen)
    if name is None:
        if save or chosen.reason != "bad-signature":
            raise UsageError("Say what to call the sender: add --name NAME.")
        _explain(project, event, request, as_json)
        return
    catalog.check_name(name.strip().lower())
    if not chosen.whole:
        raise HookwellError("That request was not read whole. Choose another.")
    secret = read_secret()
    learned = learn.learn(request, chosen.received, secret, name, senders, others)
    name, recovered = learned.sender.name, None
    if not as_json:
        say(learned.toml.rstrip())
        note(_summary(learned))
    if save:
        recovered = save_sender(project.directory, sources, learned, secret)
    if as_json:
        found = {"name": name, "definition": learned.table, "guesses": learned.guesses}
        found |= {"gaps": learned.gaps}
        say_json(found | {"toml": learned.toml, "saved": save, "recovered": recovered or 0})
    elif recovered is None:
        note("Nothing has changed. To use it, run this again with --save.")
    else:
        note(f"Saved in {sources.file}, with its secret. Recovered {plural(recovered, 'event')}.")


def _summary(learned: learn.Learned) -> str:
    sentences = ["The request verifies with this definition."]
    if guesses := learned.guesses:
        keys = " and ".join(f"`{key}`" for key in guesses)
        sentences.append(f"Only {keys} {'are guesses' if len(guesses) > 1 else 'is a guess'}.")
    sentences += learned.gaps
    if not learned.sender.scheme.covers_body:
        sentences.append("This scheme leaves the body unsigned.")
    if learned.sender.name in catalog.built_in():
        sentences.append(f"It would replace the built-in {learned.sender.name}.")
    return " ".join(sentences)


def why_bad_signature(project: Project, event: Event, request: Request) -> str | None:
    settings = project.sources().load()
    keyring = SecretStore(project.directory, settings).keyring
    return explain.explain(request, event.sender, settings.senders, keyring)


def _explain(project: Project, event: Event, request: Request, as_json: bool) -> None:
    if not (cause := why_bad_signature(project, event, request)):
        raise HookwellError(
            "That signature matches none of your secrets. Enter the right one with "
            "`hookwell secret set`, or add --name NAME to search with a secret that you type."
        )
    say_json({"id": event.id, "sender": event.sender, "cause": cause}) if as_json else say(cause)
