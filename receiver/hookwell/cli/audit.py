"""`hookwell audit`: judge how a sender retries."""

import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict, replace

from hookwell.audit.report import Verdict, fails, junit
from hookwell.audit.sender.active import DEFAULT_TIMEOUT, Auditor
from hookwell.audit.sender.cases import CASES, choose
from hookwell.audit.sender.passive import audit_stored
from hookwell.audit.sender.result import Audit
from hookwell.audit.sender.trigger import Command
from hookwell.cli.common import (
    FilterCommand,
    Project,
    filter_argument,
    json_option,
    note,
    paint,
    say,
    say_json,
    with_project,
)
from hookwell.errors import HookwellError
from hookwell.filters import Filter
from hookwell.render.text import printable
from hookwell.render.units import parse_duration

if TYPE_CHECKING:
    from hookwell.control.client import Control


@click.command(cls=FilterCommand)
@with_project
@filter_argument()
@click.option("--trigger", metavar="CMD",
              help="A shell command that sends one event to $HOOKWELL_URL.")  # fmt: skip
@click.option("--manual", is_flag=True, help="Ask me to send an event for each case.")
@click.option("--case", "names", multiple=True, metavar="NAME",
              help=f"Only this case. Repeatable. One of: {', '.join(CASES)}.")  # fmt: skip
@click.option("--quiet-for", metavar="TIME",
              help="End a case after this long with no attempt.  [default: automatic]")  # fmt: skip
@click.option("--timeout", metavar="TIME",
              help=f"How long to fail in each case.  [default: {DEFAULT_TIMEOUT}s]")  # fmt: skip
@click.option("--port", type=click.IntRange(0, 65535), metavar="N",
              help="Where to listen, if no receiver is running.")  # fmt: skip
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@click.option("--junit", "report", type=click.Path(dir_okay=False, writable=True, path_type=Path),
              metavar="FILE", help="Also write the verdicts as JUnit XML.")  # fmt: skip
@json_option
def audit(
    project: Project,
    filter: str,
    trigger: str | None,
    manual: bool,
    names: Sequence[str],
    quiet_for: str | None,
    timeout: str | None,
    port: int | None,
    strict: bool,
    report: Path | None,
    as_json: bool,
) -> None:
    """Judge how a sender retries.

    With --trigger or --manual, it fails the requests that match FILTER in one way after another,
    and watches what the sender does. Otherwise it judges the stored attempts that match.
    """

    cases, wanted = choose(names), Filter(filter)
    quiet = None if quiet_for is None else parse_duration(quiet_for)
    seconds = DEFAULT_TIMEOUT if timeout is None else parse_duration(timeout)
    if trigger is not None and (manual or not trigger.strip()):
        raise click.UsageError("Give either a command to --trigger, or --manual.")
    if not (trigger or manual) and (timeout or port is not None):
        raise click.UsageError("--timeout and --port need --trigger or --manual.")
    with _reporting(report, strict) as verdicts:
        senders = project.sources().load().senders
        if trigger or manual:
            for number in (signal.SIGTERM, signal.SIGHUP):  # So that the trigger is ended too.
                signal.signal(number, lambda number, _: sys.exit(128 + number))
            with _receiver(project, port) as control, project.reader() as reader:
                url = str(control.address.url)
                note(f"Auditing requests to {url}")
                command = Command(trigger, url) if trigger else None
                auditor = Auditor(
                    control, reader, senders, command,
                    filter=filter, quiet_for=quiet, timeout=seconds, progress=note,
                )  # fmt: skip
                audits, problem = [auditor.audit(cases)], auditor.problem
        else:
            running = project.await_server("receiver", 0)
            listening = (project.running().status().started, time.time()) if running else None
            with project.reader() as reader:
                found = audit_stored(reader, wanted, cases, senders, listening, quiet)
                audits, matched = list(found), reader.find(wanted, 1)
            problem = None if matched else _nothing_stored(project, filter)

        _show(audits, as_json)
        verdicts += [
            replace(verdict, case=f"{one.sender}: {verdict.case}") if len(audits) > 1 else verdict
            for one in audits
            for verdict in one
        ]
        if problem:
            raise HookwellError(problem)
    sys.exit(any(fails(verdict, strict=strict) for verdict in verdicts))


@contextmanager
def _reporting(report: Path | None, strict: bool) -> Iterator[list[Verdict]]:
    """Writes the verdicts as JUnit XML, with a failure for whatever cut the audit short."""
    verdicts: list[Verdict] = []
    if report:  # If the file cannot be written, fail now and not minutes later.
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_bytes(b"")
    try:
        yield verdicts
    except BaseException as error:
        cause = str(error) if isinstance(error, HookwellError) else "The audit did not finish."
        verdicts.append(Verdict(case="audit", verdict="fail", evidence=cause))
        raise
    finally:
        if report:
            report.write_bytes(junit("hookwell audit", verdicts, strict=strict))


@contextmanager
def _receiver(project: Project, port: int | None) -> Iterator["Control"]:
    """The running receiver, or else one that lasts as long as the audit."""
    if project.directory.remote or project.await_server("receiver", 0):
        yield project.running()
        return
    from hookwell.control.client import Control
    from hookwell.server.background import in_thread  # aiohttp is slow to import.
    from hookwell.server.receiver import receiving

    with ExitStack() as stack:

        def start(port: int | None) -> Control:
            receiver = in_thread(receiving(project.directory, project.sources(port=port)))
            return Control(stack.enter_context(receiver).address)

        try:
            control = start(port)
        except HookwellError:
            if port is not None:
                raise
            control = start(0)  # The usual port is taken, and the sender is told the URL anyway.
        yield control


def _nothing_stored(project: Project, filter: str) -> str:
    return (
        f"No events{' match' if filter else ' yet'} in {project.directory}. "
        "To stage failures for a sender, add --trigger CMD or --manual."
    )


def _show(audits: Sequence[Audit], as_json: bool) -> None:
    for one in audits:
        if as_json:
            say_json(*(asdict(verdict) | {"sender": one.sender} for verdict in one))
            note(one.summary())
        else:
            heading = [paint(f"Sender: {printable(one.sender)}", "strong")] if one.sender else []
            say("\n".join(["", *heading, one.text(paint)]))
