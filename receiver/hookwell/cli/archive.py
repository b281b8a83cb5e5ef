"""Commands that export, import and delete events."""

import io
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import click

from hookwell.archive import har_import, ndjson, source
from hookwell.archive.formats import write
from hookwell.archive.ndjson import ArchivedEvent, Imported
from hookwell.cli.common import (
    FilterCommand,
    Project,
    attempt_option,
    filter_argument,
    json_option,
    note,
    say,
    say_json,
    unmasked_option,
    with_project,
)
from hookwell.config.address import Address
from hookwell.config.urls import check_url
from hookwell.errors import HookwellError, UsageError
from hookwell.filters import UNPINNED, Filter
from hookwell.render.progress import with_progress
from hookwell.render.text import plural

FORMATS = ("ndjson", "har", "curl", "sample")
IMPORT_EVENTS = 500
IMPORT_BYTES = 4 * 2**20


@click.command(cls=FilterCommand)
@with_project
@filter_argument()
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), default="ndjson",
              help="ndjson is complete, for `import`; sample is one event's payload, for `send`.",
              show_default=True)  # fmt: skip
@click.option("--to", metavar="URL", help="Where curl commands go.  [default: the receiver]")
@attempt_option
@unmasked_option
@json_option
def export(
    project: Project,
    filter: str,
    format: str,
    to: str | None,
    attempt: int | None,
    unmasked: bool,
    as_json: bool,
) -> None:
    """Write events to stdout."""

    if as_json and format != "ndjson":
        raise click.UsageError("--json means --format ndjson. Leave one of them out.")
    wanted = Filter(filter)
    if format == "curl" and not to:
        running, settings = Address.published(project.directory), project.sources().load()
        to = running.url if running else settings.url
    with project.reader() as reader:
        matching = len(reader.find(wanted, 2))
        if not matching and filter.endswith((".json", ".ndjson", ".har", ".sh")):
            raise click.UsageError("Export writes to stdout. For a file, add > before its name.")
        if (format == "sample" or attempt) and matching != 1:
            option = "--attempt" if attempt else "--format sample"
            problem = "several match. Narrow the filter with id:" if matching else "none matches."
            raise HookwellError(f"{option} takes one event, and {problem}")
        records = source.records(reader, reader.stream(wanted), reveal=unmasked)
        if attempt:
            (event,) = reader.events(reader.find(wanted, 1))
            chosen = reader.attempt(event, attempt)
            records = iter([source.record_of(reader, event, chosen, reveal=unmasked)])
        pieces = write(format, with_progress(records, "Exporting"), check_url(to) if to else "")
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    if not matching:
        note(f"No events{' match' if filter else ' yet'} in {project.directory}.")


@click.command("import")
@with_project
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@json_option
def import_events(project: Project, file: Path, as_json: bool) -> None:
    """Import an export or a HAR file. Every request is verified again; none is forwarded."""

    total = Imported()
    with click.open_file(file, encoding="utf-8-sig") as lines, project.connect() as receiver:
        try:
            for batch in _batches(with_progress(_read(iter(lines), file), "Importing")):
                total.add(receiver.import_events(batch))
        except UnicodeDecodeError:
            raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
        except UsageError as error:
            kept = f" The {plural(total.imported, 'event')} before it stay; a rerun skips them."
            raise UsageError(f"{error}{kept if total.imported else ''}") from None
    if not total.imported and not total.already_there:
        note(f"{file} holds no events.")
    if as_json:
        say_json(total)
        return
    there = f" {total.already_there:,} were there already." if total.already_there else ""
    say(f"Imported {plural(total.imported, 'event')}.{there}")
    if total.unverified:
        note(
            f"{total.unverified:,} did not verify: `hookwell list verified:false` says why. "
            "If a secret is missing, `hookwell secret set` recovers them."
        )


def _read(lines: Iterator[str], file: Path) -> Iterator[ArchivedEvent]:
    start = ""
    while len(start.strip()) < len('{"log":') and (line := next(lines, "")):
        start += line
    if har_import.START.match(start):
        return har_import.read(start + "".join(lines), file)
    return ndjson.read(chain(io.StringIO(start), lines), file)


def _batches(events: Iterable[ArchivedEvent]) -> Iterator[list[ArchivedEvent]]:
    batch, size = [], 0
    for event in events:
        batch.append(event)
        size += sum(
            len(attempt.body) + len(attempt.reply.body if attempt.reply else b"")
            for attempt in event.history
        )
        if len(batch) >= IMPORT_EVENTS or size >= IMPORT_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@click.command(cls=FilterCommand)
@with_project
@filter_argument()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def clear(project: Project, filter: str, yes: bool, as_json: bool) -> None:
    """Delete events, after asking. Pinned ones stay."""

    with project.reader() as reader:
        to_delete, newest = reader.count(Filter(filter) & UNPINNED), reader.newest()
    deleted = 0
    if to_delete:
        if not yes and not _confirm(f"Delete {plural(to_delete, 'event')}?"):
            raise click.ClickException("Nothing was deleted. To skip the question, add --yes.")
        with project.connect() as receiver:
            deleted = receiver.clear(filter, up_to=newest)
    say_json({"deleted": deleted}) if as_json else say(f"Deleted {plural(deleted, 'event')}.")


def _confirm(question: str) -> bool:
    """Not click.confirm, which in older releases puts part of the prompt on stdout."""
    click.echo(f"{question} [y/N]: ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
