"""`hookwell respond`: the fault rules."""

from typing import Any

import click

from hookwell.cli.common import (
    OFF,
    Project,
    json_option,
    parse_headers,
    say,
    say_json,
    with_project,
)
from hookwell.faults.rules import Rule, RuleSpec
from hookwell.render.text import printable


@click.command()
@with_project
@click.argument("plan", nargs=-1)
@click.option("--when", default="", metavar="FILTER", help="Only for attempts that match.")
@click.option("--for", "lasts", metavar="TIME", help="End the rule after this long, as in 30s.")
@click.option("--after", metavar="TIME", help="Start the rule after this long.")
@click.option("--probability", type=click.FloatRange(0, 1), default=1, metavar="P",
              help="Apply it to only this share of attempts, from 0 to 1.")  # fmt: skip
@click.option("--seed", type=int, metavar="N", help="Make --probability repeatable.")
@click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'",
              callback=parse_headers, help="Add a header to the answer. Repeatable.")  # fmt: skip
@click.option("--body", metavar="TEXT", help="The answer's body; {{data.x}} is filled in.")
@click.option("--clear", is_flag=True, help="Drop all rules, and release every stall.")
@json_option
def respond(
    project: Project, plan: tuple[str, ...], clear: bool, as_json: bool, **rule: Any
) -> None:
    """Set or show the running receiver's fault rules.

    PLAN is a comma-separated list of steps, one for each attempt at an event. The last repeats.
    A step is a status (503), a late status (200@12s), hang, reset, close, drip or garbage, and x3
    repeats it. So 500x2,200 fails every event twice.
    """

    if " ".join(plan).lower() in OFF:
        raise click.UsageError("To drop all rules, run `hookwell respond --clear`.")
    spec = RuleSpec(" ".join(plan), **{name: v for name, v in rule.items() if v is not None})
    if plan:
        Rule(spec)
    elif spec != RuleSpec(""):
        raise click.UsageError("Those options need a plan, as in `hookwell respond 503 --for 30s`.")
    receiver = project.running()
    if clear:
        receiver.clear_rules()
    rules = receiver.add_rule(spec) if plan else receiver.status().rules
    if as_json:
        say_json(*rules)
    else:
        described = "\n".join(printable(rule.description) for rule in rules)
        say(described or "No fault rules: genuine deliveries get 200.")
