"""Commands that change how the receiver verifies and answers."""

import sys
from typing import Any

import click

from hookwell.cli.common import Place, json_option, note, say, say_json, with_place

MAX_SECRET = 4096


@click.group(invoke_without_command=True, no_args_is_help=True)
@with_place
def secret(place: Place) -> None:
    """Enter a sender's signing secret."""
    raise click.UsageError("Say what to do: `hookwell secret set`.")


@secret.command("set", context_settings={"allow_extra_args": True})
@with_place
@click.option("--sender", default="epoch", metavar="NAME", show_default=True, help="Whose secret.")
@click.option("--subscription", default="", metavar="ID", help="For this Epoch subscription only.")
@json_option
def set_secret(place: Place, sender: str, subscription: str, as_json: bool) -> None:
    """Read a secret from a hidden prompt or stdin, and use it at once.

    Deliveries that were rejected for want of it are recovered.
    """
    from hookwell.keyring import Secret, secret_variable
    from hookwell.text import decode_text, plural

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
    with place.reach() as receiver:
        entered = receiver.enter_secret(value, sender, subscription)
    if as_json:
        say_json(entered)
    else:
        recovered = f" Recovered {plural(entered.recovered, 'event')}." if entered.recovered else ""
        say(f"The secret is set.{recovered}")
    variable = secret_variable(sender.lower())
    if entered.overridden_by or (variable in place.environment and not subscription):
        note(f"{variable} will override it at the next start: unset or update that variable.")


def _parse_headers(context: Any, parameter: Any, headers: tuple[str, ...]) -> dict[str, str]:
    if any(":" not in header for header in headers):
        raise click.BadParameter('write it like "Retry-After: 30".')
    pairs = (header.split(":", 1) for header in headers)
    return {name.strip(): value.strip() for name, value in pairs}


@click.command()
@with_place
@click.argument("plan", nargs=-1)
@click.option("--when", default="", metavar="FILTER", help="Only for attempts that match.")
@click.option("--for", "lasts", metavar="TIME", help="End the rule after this long, as in 30s.")
@click.option("--after", metavar="TIME", help="Start the rule after this long.")
@click.option("--probability", type=click.FloatRange(0, 1), default=1, metavar="P",
              help="Strike only this share of attempts.")  # fmt: skip
@click.option("--seed", type=int, metavar="N", help="Make --probability repeatable.")
@click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'",
              callback=_parse_headers, help="Add a header to the answer. Repeatable.")  # fmt: skip
@click.option("--body", metavar="TEXT", help="The answer's body; {{data.x}} is filled in.")
@click.option("--clear", is_flag=True, help="Drop all rules, and release every stall.")
@json_option
def respond(place: Place, plan: tuple[str, ...], clear: bool, as_json: bool, **rule: Any) -> None:
    """Set or show the running receiver's fault rules.

    PLAN is steps with commas between, walked for each notification; the last one repeats. A step
    is a status (503), a late status (200@12s), hang, reset, close, drip or garbage, and x3 repeats
    it. So 500x2,200 fails every notification twice.
    """
    from hookwell.faults.rules import Rule, RuleSpec
    from hookwell.text import printable

    spec = RuleSpec(" ".join(plan), **{name: v for name, v in rule.items() if v is not None})
    if plan:
        Rule(spec)
    elif spec != RuleSpec(""):
        raise click.UsageError("Those options need a plan, as in `hookwell respond 503 --for 30s`.")
    receiver = place.running()
    if clear:
        receiver.clear_rules()
    rules = receiver.add_rule(spec) if plan else receiver.status().rules
    if as_json:
        say_json(*rules)
    else:
        described = "\n".join(printable(rule.description) for rule in rules)
        say(described or "No fault rules: genuine deliveries get 200.")


COMMANDS = [secret, respond]
