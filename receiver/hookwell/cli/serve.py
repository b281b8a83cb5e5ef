"""Commands that run the receiver or the TUI."""

import sys
from typing import TYPE_CHECKING, Any

import click

from hookwell.cli.commands import LazyGroup
from hookwell.cli.common import Command, Project, json_option, target_options, with_project

if TYPE_CHECKING:
    from hookwell.config.settings import Sources


def serve_options(command: Command) -> Command:
    options = [
        click.option("--port", type=click.IntRange(0, 65535), metavar="N",
                     help="The delivery port; 0 picks a free one.  [default: 8787]"),
        click.option("--host", metavar="HOST", help="The address to bind.  [default: 127.0.0.1]"),
        click.option("--control", metavar="HOST:PORT",
                     help="The control port, for another container. Beyond loopback it needs "
                          "$HOOKWELL_CONTROL_TOKEN.  [default: 127.0.0.1:0]"),
        click.option("--subscription", "subscriptions", multiple=True, metavar="ID",
                     help="Admit only this subscription. Repeatable."),
        click.option("--respond", metavar="PLAN", help="Fail on purpose, as in 500x2,200."),
        click.option("--forward", metavar="URL", help="Pass each genuine event to your app, once."),
        click.option("--relay/--no-relay", default=None,
                     help="With --forward: pass every attempt on, and return the app's answer."),
        click.option("--accept-unverified/--no-accept-unverified", default=None,
                     help="Answer 200 to what fails verification, and mark it as unverified."),
        click.option("--forward-unverified/--no-forward-unverified", default=None,
                     help="Accept what fails verification, and forward it as it came."),
        target_options,
        click.option("--quiet", is_flag=True, help="Print no line for each attempt."),
        json_option,
    ]  # fmt: skip
    for option in reversed(options):
        command = option(command)
    return command


def _sources(project: Project, flags: dict[str, Any]) -> "Sources":
    if (control := flags.pop("control")) is not None:
        from hookwell.senders.keyring import Secret

        project.environment["HOOKWELL_CONTROL"] = Secret(control)
    return project.sources(forward_headers=flags.pop("headers"), **flags)


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="hookwell")
@with_project
@serve_options
def hookwell(project: Project, quiet: bool, as_json: bool, **flags: Any) -> None:
    """Receive, verify and inspect webhooks.

    With no command, runs the receiver and the TUI together. Try `hookwell demo` first.
    """
    if as_json or not _has_terminal():
        from hookwell.cli.headless import run_receiver

        run_receiver(
            project.local_directory, _sources(project, flags), quiet=quiet, as_json=as_json
        )
    else:
        from hookwell.cli.launch import run_together

        run_together(project.local_directory, _sources(project, flags))


@click.command()
@with_project
@serve_options
def serve(project: Project, quiet: bool, as_json: bool, **flags: Any) -> None:
    """Run the receiver alone, with a line for each attempt."""
    from hookwell.cli.headless import run_receiver

    run_receiver(project.local_directory, _sources(project, flags), quiet=quiet, as_json=as_json)


@click.command()
@with_project
def tui(project: Project) -> None:
    """Watch a running receiver, or browse a stopped one's events."""
    if not _has_terminal():
        raise click.UsageError("The TUI needs a terminal. Use `hookwell tail` or `hookwell list`.")
    from hookwell.cli.launch import run_tui

    run_tui(project.directory, project.sources())


@click.command()
@with_project
def demo(project: Project) -> None:
    """Try Hookwell on sample traffic.

    It uses a throwaway directory and a free port, and none of your settings.
    """
    from hookwell.cli.launch import run_demo

    run_demo(with_tui=_has_terminal())
