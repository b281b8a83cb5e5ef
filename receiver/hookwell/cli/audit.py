"""`hookwell audit`: judge a sender."""

import sys

import click

from hookwell.audit.report import Verdict, fails, verdict_text
from hookwell.cli.common import (
    FilterCommand,
    Project,
    filter_argument,
    json_option,
    paint,
    say,
    say_json,
    with_project,
)
from hookwell.filters import Filter
from hookwell.render.text import plural


@click.command(cls=FilterCommand)
@with_project
@filter_argument()
@json_option
def audit(project: Project, filter: str, as_json: bool) -> None:
    """Judge whether the stored retries kept their payloads."""
    with project.reader() as reader:
        retried = reader.count(Filter(filter) & Filter("attempts:>1"))
        changed = reader.count(Filter(filter) & Filter("is:changed"))
    verdict = Verdict(
        case="same-payload",
        verdict="fail" if changed else "pass" if retried else "unknown",
        evidence=f"{changed:,} of {plural(retried, 'retried event')} changed.",
    )
    say_json(verdict) if as_json else say(verdict_text(verdict, paint))
    sys.exit(fails(verdict))
