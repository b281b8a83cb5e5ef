"""The list of commands. Each is imported only when it runs, so that all start quickly."""

import pkgutil

import click

from hookwell.render.text import suggest

COMMANDS = {
    "demo": ("serve:demo", "Try Hookwell on sample traffic."),
    "serve": ("serve:serve", "Run the receiver alone, with a line for each attempt."),
    "tui": ("serve:tui", "Watch a running receiver, or browse a stopped one's events."),
    "secret": ("secret:secret", "Manage the senders' signing secrets."),
    "senders": ("senders:senders", "List the senders, or print one's definition."),
    "learn": ("learn:learn_sender", "Work out how an unknown sender signs, from one request."),
    "respond": ("respond:respond", "Fail on purpose, to see the sender retry."),
    "forward": ("forward:forward", "Show or change the forwarding to your app."),
    "send": ("send:send", "Sign samples, scenarios, files or an export, and deliver them."),
    "samples": ("send:samples", "List the samples and scenarios."),
    "replay": ("replay:replay", "Send stored events again, signed afresh."),
    "check": ("check:check", "Test your webhook handler for bugs."),
    "audit": ("audit:audit", "Test how a sender retries."),
    "list": ("events:list_events", "List stored events."),
    "show": ("events:show", "Show one event in full."),
    "tail": ("events:tail", "Follow attempts as they come."),
    "wait": ("events:wait", "Wait until events match."),
    "export": ("archive:export", "Write events to stdout."),
    "import": ("archive:import_events", "Import an export or a HAR file."),
    "clear": ("archive:clear", "Delete events."),
    "emulate": ("emulate:emulate", "Serve a local Epoch webhook API."),
    "reconcile": ("emulate:reconcile", "Report the notifications that never arrived."),
    "filters": ("help:filters", "Explain the filter language."),
    "completion": ("help:completion", "Print the completion script for a shell."),
}
"""In the order of use: where each is defined, and its line in `--help`."""


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            raise click.UsageError(
                f"No such command {cmd_name!r}. {suggest(cmd_name, COMMANDS)}", ctx
            )
        command: click.Command = pkgutil.resolve_name(f"hookwell.cli.{COMMANDS[cmd_name][0]}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])
