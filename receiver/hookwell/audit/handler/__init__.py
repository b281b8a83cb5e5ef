"""Testing the user's own handler: by its answers and, given a way to see them, by its effects."""

import shlex
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from hookwell.archive.selection import Selection
from hookwell.audit.handler import without_reset
from hookwell.audit.handler.answers import AnswerCheck, Events
from hookwell.audit.handler.delivery import Handler
from hookwell.audit.handler.effects import EffectCheck
from hookwell.audit.handler.state_cases import CLEAN, COMPARISONS, FORGERIES, Reporter, unknown
from hookwell.audit.handler.verdict import HandlerVerdict
from hookwell.audit.handler.watcher import SETTLE, Inconclusive, Watcher
from hookwell.config.destination import Destination
from hookwell.config.secret_store import SecretStore
from hookwell.control.client import Control
from hookwell.errors import HookwellError, UsageError
from hookwell.outbound.client import Client
from hookwell.outbound.messages import SendRequest
from hookwell.outbound.order import Step, order_options
from hookwell.outbound.signer import Signer, is_unsignable
from hookwell.render.mask import mask_header, mask_url
from hookwell.senders import DEFAULT_SENDER, catalog, samples
from hookwell.senders.keyring import GENERATED, Keyring, secret_variable
from hookwell.senders.message import Message
from hookwell.senders.outgoing import Outgoing
from hookwell.senders.sender import Sender

__all__ = ["MAX_EVENTS", "SETTLE", "Check", "HandlerVerdict", "choose_sender", "keyring_for"]

MAX_EVENTS = 100


def choose_sender(known: Mapping[str, Sender], selection: Selection, named: str | None) -> Sender:
    senders = {event.sender_in(known) for event in selection.events()}
    if len(senders) > 1:
        titles = " and ".join(sorted(sender.title for sender in senders))
        raise UsageError(f"The events are from {titles}. Check one sender's at a time.")
    return senders.pop() if senders else catalog.choose(known, named or DEFAULT_SENDER)


def keyring_for(
    sender: Sender, secret_store: SecretStore, receiver: Control | None, *, remote: bool
) -> Keyring:
    """A shared secret has to come from the user. A key pair can be generated."""
    if is_unsignable(sender):
        raise HookwellError(f"Only {sender.title} can sign its events, so they cannot be checked.")
    keyring = secret_store.keyring
    # A remote receiver has never seen a secret that was generated here, and nor has its app.
    usable = [key for key in keyring.keys_for(sender.name) if key.origin != GENERATED or not remote]
    if sender.scheme.key_pair or usable:
        secret_store.ensure(sender)
    elif sender.scheme.uses_secret and not keyring.own_subscriptions(sender.name):
        variable, command = secret_variable(sender.name), sender.scheme.secret_command()
        how = (
            f"set {variable}, as a remote receiver does not share it"
            if remote
            else f"run {command}"
        )
        raise HookwellError(f"Enter your app's secret first: {how}.")
    if sender.scheme.key_pair and receiver and not remote:
        # Signing something makes the running receiver load the key, in case it is the target.
        with suppress(UsageError):  # It may have other settings, and not know this sender.
            receiver.sign(SendRequest(sender=sender.name, payload="{}"))
    return secret_store.keyring


class Check(NamedTuple):
    to: Destination
    sender: Sender
    keyring: Keyring
    selection: Selection
    """The events that the user chose. With none, the sender's samples are used."""
    command: str
    """The start of a `hookwell send` command that names those events."""
    subscription: str | None = None
    secret: str | None = None
    state: Callable[[], object] | None = None
    reset: Callable[[], object] | None = None
    settle: float | None = None
    seed: int = 0
    remote: bool = False
    """The receiver is elsewhere, so `secret set` gives this process no secret."""
    progress: Callable[[str], None] = lambda _: None

    async def verdicts(self) -> AsyncIterator[HandlerVerdict]:
        if len(self.selection.events()) > MAX_EVENTS:
            raise UsageError(f"A check can use up to {MAX_EVENTS} events. Choose fewer.")
        names = {key.name for key in self.keyring.keys if key.sender == self.sender.name}
        if self.remote and self.secret and self.secret not in names:
            variable = secret_variable(self.sender.name)
            raise UsageError(
                f"A remote receiver does not share its secrets. Set {variable}, not --secret."
            )
        watcher = self.state and Watcher(self.state, self.reset, self.settle)
        async with Client() as client:
            handler = Handler(client, Signer(self.sender, self.keyring, self.to, self.secret))
            # Effects are judged first, while the app has no work left over from other cases.
            effects = await self._effects(handler, watcher)
            harmless = any(one.case == FORGERIES and one.verdict == "pass" for one in effects)
            answers = AnswerCheck(
                handler, self._events(), watcher, harmless=harmless, remote=self.remote
            )
            async for verdict in answers.verdicts():
                yield verdict
        if watcher:
            await watcher.clean_up()
        for verdict in effects:
            yield verdict

    async def _effects(self, handler: Handler, watcher: Watcher | None) -> list[HandlerVerdict]:
        if not watcher:
            # A --reset shows that the user wanted the effects judged, so this is a failure.
            advice = "Add --state." if self.reset else "Add --state and --reset."
            return [unknown(case, advice, passed=not self.reset) for case in COMPARISONS]
        drafts = self._chosen() or [self._draft(self._samples()[0])]
        reporter = Reporter(
            self.sender, [handler.name(draft) for draft in drafts], self._repeat_command
        )
        self.progress(CLEAN)
        try:
            if not self.reset:
                return await without_reset.verdicts(handler, drafts, watcher, reporter)
            effects = EffectCheck(
                handler, drafts, watcher, reporter, seed=self.seed, progress=self.progress
            )
            return await effects.verdicts()
        except Inconclusive as problem:
            rest = (
                unknown(case, "This needs a clean run to compare with.") for case in COMPARISONS
            )
            return [unknown(CLEAN, problem.evidence, fix=problem.fix, passed=False), *rest]

    def _events(self) -> Events:
        def sample(name: str) -> Message:
            return self._draft(Outgoing(sample=name))

        def chosen(position: int) -> Message:
            return self._draft(self.selection.events()[position])

        if count := len(self.selection.events()):
            return Events(self._chosen, [partial(chosen, n) for n in range(count)], sample)
        return Events(None, [partial(self._draft, one) for one in self._samples()], sample)

    def _chosen(self) -> list[Message]:
        return [self._draft(event) for event in self.selection.events()]

    def _samples(self) -> list[Outgoing]:
        definition = self.sender.definition
        names = [definition.sample, *samples.of(definition.like or self.sender.name)]
        own = [Outgoing(sample=name) for name in dict.fromkeys(names) if name]
        return own or [Outgoing(payload='{"check": true}', event="hookwell.check")]

    def _draft(self, event: Outgoing) -> Message:
        event = replace(event, sender=self.sender.name, subscription=self.subscription)
        return event.draft({self.sender.name: self.sender}).draft

    def _repeat_command(self, steps: Sequence[Step]) -> str:
        to, events = self.to, self.selection.events()
        words = [] if events else [self._samples()[0].sample or "FILE"]
        words += order_options(steps, len(events) or 1)
        # Samples get new ids each time, but files and exports keep theirs.
        ids = [[self.sender.identity(draft)[0] for draft in self._chosen()] for _ in range(2)]
        words += ["--new-id"] if set(ids[0]) & set(ids[1]) else []
        words += ["--to", mask_url(to.url), *(["--insecure"] if to.insecure else [])]
        options = {"--subscription": self.subscription, "--secret": self.secret}
        for option, value in (options | {"--ca-file": to.ca_file}).items():
            words += [option, value] if value else []
        for name, value in to.headers:
            words += ["--forward-header", f"{name}: {mask_header(name, value)}"]
        return f"{self.command} {shlex.join(words)}"
