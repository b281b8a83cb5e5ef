"""`hookwell check`: test the user's handler."""

import asyncio
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace
from tqdm import tqdm

from hookwell.archive.selection import Selection
from hookwell.audit import report
from hookwell.audit.handler import (
    MAX_EVENTS,
    SETTLE,
    Check,
    HandlerVerdict,
    choose_sender,
    keyring_for,
)
from hookwell.audit.handler.verdict import verdict
from hookwell.cli import send_common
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
from hookwell.config.directory import DEFAULT, Directory
from hookwell.config.secret_store import SecretStore
from hookwell.errors import HookwellError
from hookwell.filters import Filter
from hookwell.model import DEFAULT_SECRET
from hookwell.outbound.signer import signing_note
from hookwell.render.units import parse_duration
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.scenarios import naming_note

COMMAND_TIMEOUT = 60
LOG_INTERVAL = 5
"""Seconds between progress lines when stderr is not a terminal."""
_ANSWERS_ONLY = (
    "Answers alone do not show whether a duplicate was processed twice, or a forgery acted on. "
    "For that, add --event, --state and --reset."
)


@click.command()
@with_project
@click.argument("url")
@click.option("--event", "events", multiple=True, metavar="WHAT",
              shell_complete=send_common.complete_name,
              help="A sample, scenario, file or export to test with. Repeatable.")  # fmt: skip
@click.option("--from", "filter", metavar="FILTER", help="Test with these captured events.")
@click.option("--state", metavar="CMD", help="A shell command that prints your app's state.")
@click.option("--reset", metavar="CMD", help="A shell command that clears that state.")
@click.option("--settle", metavar="TIME",
              help=f"How long your app works after answering.  [default: {SETTLE:g}s]")  # fmt: skip
@click.option("--seed", type=int, default=0, metavar="N",
              help="The seed for the orders that are tried with over four events.")  # fmt: skip
@click.option("--sender", metavar="NAME",
              help="The sender to act as.  "
                   f"[default: that of the events, or {DEFAULT_SENDER}]")  # fmt: skip
@click.option("--secret", metavar="NAME", help="The name of the secret to sign with.")
@click.option("--subscription", metavar="ID", help="The subscription that your app expects.")
@target_options
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE",
              help="Also write the report as JUnit XML.")  # fmt: skip
@json_option
def check(
    project: Project,
    url: str,
    events: tuple[str, ...],
    filter: str | None,
    state: str | None,
    reset: str | None,
    settle: str | None,
    seed: int,
    sender: str | None,
    secret: str | None,
    subscription: str | None,
    junit: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Test your own handler: it must accept genuine requests and refuse forged ones.

    With --state and --reset, retries, concurrent copies, forgeries and other orders must also
    leave the same state as a clean run. Requests are signed with the secret from
    `hookwell secret set` or the environment.
    """
    if events and filter is not None:
        raise click.UsageError("Give either --event or --from.")
    if (settle_time := None if settle is None else parse_duration(settle)) == 0:
        raise click.UsageError("--settle must be more than 0.")
    verdicts: list[HandlerVerdict] = []
    with _junit_report(junit, verdicts):
        receiver = project.running() if project.await_server("receiver", 0) else None
        subscriptions = receiver and tuple(receiver.status().subscriptions)
        settings = project.sources(subscriptions=subscriptions).load()
        selection = _select(project, events, filter, sender)
        chosen_sender = choose_sender(settings.senders, selection, sender)
        secret_store = SecretStore(project.directory, settings)
        remote = bool(project.directory.remote)
        keyring = keyring_for(chosen_sender, secret_store, receiver, remote=remote)
        if filter is not None and not secret and not remote:
            secret = _verifying_secret(project, _with_sender(filter, sender))
        for text in {naming_note(event, settings.senders) for event in selection.events()}:
            if text:
                note(text)
        if key_note := signing_note(chosen_sender, keyring):
            note(key_note)
        progress = _Progress()

        def read_state() -> bytes:
            progress.bar.update()
            return _run("--state", str(state))

        plan = Check(
            Target(**options).destination(url, settings.destinations),
            chosen_sender,
            keyring,
            selection,
            _send_command(project, events, filter, sender),
            subscription=subscription
            or send_common.known_subscription(project, chosen_sender, keyring),
            secret=secret,
            state=read_state if state else None,
            reset=partial(_run, "--reset", reset) if reset else None,
            settle=settle_time,
            seed=seed,
            remote=remote,
            progress=progress.begin,
        )

        async def run() -> None:
            async for one in plan.verdicts():
                progress.bar.close()
                verdicts.append(one)
                say_json(one) if as_json else say(report.verdict_text(one, paint))

        with progress.bar:
            asyncio.run(run())
    remark = "" if state else _ANSWERS_ONLY
    if any(not one.passed and one.verdict == "unknown" for one in verdicts):
        remark = "The effects could not be judged."
    (note if as_json else say)(f"\n{report.tally(verdicts)} {remark}".rstrip())
    sys.exit(0 if all(one.passed for one in verdicts) else 1)


class _Progress:
    """A line that is redrawn on a terminal, and an occasional new line in a log."""

    def __init__(self) -> None:
        layout = "Checking {desc}… {elapsed}"
        self.bar = tqdm(bar_format=layout, leave=False, delay=1, miniters=1, disable=None)
        self._logged_at = time.monotonic()

    def begin(self, case: str) -> None:
        self.bar.set_description_str(case, refresh=False)
        if self.bar.disable and time.monotonic() - self._logged_at > LOG_INTERVAL:
            note(f"Checking {case}…")
            self._logged_at = time.monotonic()


@contextmanager
def _junit_report(junit: Path | None, verdicts: list[HandlerVerdict]) -> Iterator[None]:
    """Write the JUnit report. If the check stops early, the report says so as a failure."""
    if not junit:
        yield
        return
    junit.parent.mkdir(parents=True, exist_ok=True)
    junit.write_bytes(b"")
    try:
        yield
    except BaseException as error:
        known = isinstance(error, HookwellError | click.ClickException)
        why = str(error) if known else f"It stopped early: {type(error).__name__}."
        verdicts.append(verdict("the check", "fail", why, expected="finished"))
        raise
    finally:
        # What makes the exit code 1 must not show as a skipped test.
        graded = [one if one.passed else replace(one, verdict="fail") for one in verdicts]
        junit.write_bytes(report.junit("hookwell check", graded))


def _select(
    project: Project, events: tuple[str, ...], filter: str | None, sender: str | None
) -> Selection:
    selection = send_common.load(events, sender)
    if filter is not None:
        with project.reader() as reader:
            if reader.count(wanted := Filter(_with_sender(filter, sender))) > MAX_EVENTS:
                raise click.UsageError(f"Over {MAX_EVENTS} events match. Narrow the filter.")
            selection.add_captured(reader, wanted)
    for reason in selection.left_out:
        note(reason)
    if (events or filter is not None) and not selection.events():
        raise HookwellError("There is no genuine event to test with. See `hookwell list`.")
    return selection


def _verifying_secret(project: Project, filter: str) -> str | None:
    """The name of the secret that verified the captured events, unless it is the default."""
    with project.reader() as reader:
        events = chain.from_iterable(reader.stream(Filter(filter), payloads=False))
        histories = (reader.attempts(event.seq) for event in events)
        each = [{attempt.secret for attempt in history} - {""} for history in histories]
    if not (each := [names for names in each if names]):
        return None
    if not (common := set.intersection(*each)):
        names = " and ".join(sorted(set.union(*each)))
        raise click.UsageError(
            f"Different secrets verified these events: {names}. Add secret:NAME to the filter, or "
            "choose one with --secret."
        )
    # An event that came for several recipients has several secrets.
    asked = [name for name in common if f"secret:{name}" in filter.lower().split()]
    name = min(asked or common, key=lambda name: (name != DEFAULT_SECRET, name))
    return None if name == DEFAULT_SECRET and not asked else name


def _with_sender(filter: str, sender: str | None) -> str:
    return f"{filter} sender:{sender.strip()}".strip() if sender else filter


def _send_command(
    project: Project, events: tuple[str, ...], filter: str | None, sender: str | None
) -> str:
    """The start of a `hookwell send` command for the same events."""
    is_default = project.local_directory.path == Directory(DEFAULT).path
    place = [] if is_default else ["--dir", str(project.local_directory)]
    place += ["--config", str(project.config)] if project.config else []
    send = ["hookwell", "send", *place, *(events if filter is None else ["-"])]
    command = shlex.join([*send, *(["--sender", sender] if sender else [])])
    if filter is None:
        return command
    return f"{shlex.join(['hookwell', 'export', *place, _with_sender(filter, sender)])} | {command}"


def _run(option: str, command: str, tries: int = 3) -> bytes:
    """Returns the command's output. A failure is retried, as the database may be locked."""
    # Files, not pipes: a command that restarts the app leaves it holding them open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        try:
            code = subprocess.call(command, shell=True, timeout=COMMAND_TIMEOUT, **streams)
        except subprocess.TimeoutExpired:
            raise HookwellError(f"The {option} command took over {COMMAND_TIMEOUT} s.") from None
        output.seek(0)
        errors.seek(0)
        if not code:
            return output.read()
        message = (errors.read() or output.read()).decode(errors="replace").strip()[-1000:]
    if tries > 1:
        time.sleep(0.3)
        return _run(option, command, tries - 1)
    raise HookwellError(
        f"The {option} command exited with {code}. It must exit with 0.\n{message}".strip()
    )
