"""`hookwell check`: judge the user's handler."""

import asyncio
import sys
from typing import Any

import click

from hookwell.audit import handler as contract
from hookwell.audit.handler import Verdict
from hookwell.cli.common import (
    Project,
    json_option,
    note,
    paint,
    say,
    say_json,
    target_options,
    with_project,
)
from hookwell.config.destination import Target
from hookwell.config.secret_store import SecretStore
from hookwell.render.units import format_duration
from hookwell.senders import DEFAULT_SENDER, catalog


@click.command()
@with_project
@click.argument("url")
@click.option(
    "--sender", default=DEFAULT_SENDER, metavar="NAME", show_default=True, help="Whose contract."
)
@click.option("--subscription", metavar="ID", help="The subscription that your app expects.")
@target_options
@json_option
def check(
    project: Project, url: str, sender: str, subscription: str | None, as_json: bool, **options: Any
) -> None:
    """Test your own endpoint: it must take what is genuine, and refuse what is not.

    It signs with the secret from `hookwell secret set` or the environment.
    """

    settings = project.sources(subscriptions=subscription).load()
    chosen, secret_store = (
        catalog.choose(settings.senders, sender),
        SecretStore(project.directory, settings),
    )
    to = Target(**options).destination(url, settings.destinations)
    verdicts = []

    async def run() -> None:
        async for verdict in contract.check(to, chosen, secret_store.keyring):
            verdicts.append(verdict)
            say_json(verdict) if as_json else say(_verdict_line(verdict))

    asyncio.run(run())
    failed = sum(not verdict.passed for verdict in verdicts)
    summary = f"\n{len(verdicts) - failed} passed, {failed} failed. {contract.UNSEEN}"
    if not verdicts[0].passed:
        summary += "\nAs the valid delivery failed, the refusals prove nothing yet."
    (note if as_json else say)(summary)
    sys.exit(1 if failed else 0)


def _verdict_line(verdict: "Verdict") -> str:

    mark = paint("✓ pass", "good") if verdict.passed else paint("✗ FAIL", "bad")
    got = (
        f"{verdict.status} in {format_duration(verdict.duration)}"
        if verdict.status
        else verdict.error
    )
    wanted = "must get 2xx" if verdict.expected == "2xx" else "must be refused"
    line = f"{mark}  {verdict.name:22} {paint(f'{wanted:16}', 'dim')} {got}"
    if verdict.passed and (verdict.status or 0) >= 500:
        line += paint("  (this looks like a crash; a 401 would say what you mean)", "warn")
    return line + (f"\n        {verdict.fix}" if verdict.fix else "")
