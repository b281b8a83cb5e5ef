"""Delivering as a sender does: its timeout, its retries, and a fresh signature each time."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import NamedTuple

from hookwell.config.destination import Destination
from hookwell.config.secret_store import SecretStore
from hookwell.config.settings import Settings
from hookwell.config.urls import destination_url
from hookwell.errors import HookwellError
from hookwell.http_messages import Request
from hookwell.outbound.client import Answer, Client
from hookwell.outbound.messages import SendAttempt, SendRequest
from hookwell.outbound.order import Step
from hookwell.outbound.signer import Signer, is_unsignable, signing_note
from hookwell.render.mask import mask_url
from hookwell.senders.keyring import GENERATED, secret_variable
from hookwell.senders.message import Message
from hookwell.senders.outgoing import Drafted
from hookwell.senders.scenarios import naming_note
from hookwell.senders.sender import Sender
from hookwell.store.reader import Reader

LONGEST_WAIT = 4
"""Unless a time scale is given, a longer wait between attempts is cut to this."""
REFUSALS = (400, 401, 403, 406, 412, 422)
"""What apps answer to a request that fails verification."""


class Delivery(NamedTuple):
    number: int
    request: Request
    answer: Answer
    wait: float | None
    """Seconds until the next attempt, if there is one."""


async def deliver(
    client: Client,
    sender: Sender,
    prepare: Callable[[], tuple[Request, Destination] | None],
    waits: Sequence[float],
) -> AsyncIterator[Delivery]:
    """`prepare` signs each attempt and says where it goes, or returns None to cancel."""
    status = None
    for retry, wait in enumerate([*waits, None]):
        if (prepared := prepare()) is None:
            return
        request, to = prepared
        if retry:
            request = request.with_headers(sender.retries.headers(retry, status))
        answer = await client.send(request, to, sender.retries.timeout)
        yield Delivery(retry + 1, request, answer, None if answer.ok else wait)
        if answer.ok or wait is None:
            return
        status = answer.status
        await asyncio.sleep(wait)


class Send:
    """Carries out one `SendRequest`. Each event is sent once the one before has its first answer,
    so retries do not hold up later events, just as with a real sender."""

    def __init__(
        self,
        options: SendRequest,
        to: str,
        settings: Settings,
        secret_store: SecretStore,
        reader: Reader,
    ) -> None:
        self._options, self._secret_store, self._reader = options, secret_store, reader
        self._to = options.destination(to, settings.destinations)
        # Draft every event first, so that nothing is sent if one has a mistake.
        usual = options.usual_subscription
        self._events = [event.draft(settings.senders, usual) for event in options.outgoing()]
        for event, drafted in zip(options.outgoing(), self._events, strict=True):
            if note := naming_note(event, settings.senders):
                drafted.notes.append(note)
        self._steps = options.order or [Step(event) for event in range(len(self._events))]
        for sender in {event.sender for event in self._events}:
            secret_store.ensure(sender)
        for step in self._steps:
            if step.forgery:
                sender, draft, _ = self._events[step.event]
                self._signer(sender).forge(draft, step.forgery)
        self._accepted: set[Sender] = set()
        """The senders that have had a genuine event accepted."""
        self._results: asyncio.Queue[SendAttempt | None] = asyncio.Queue()

    async def attempts(self) -> AsyncGenerator[SendAttempt]:
        task = asyncio.create_task(self._send_all())
        task.add_done_callback(lambda _: self._results.put_nowait(None))
        try:
            while attempt := await self._results.get():
                yield attempt
            await task
        except* HookwellError as errors:
            raise errors.exceptions[0] from None
        finally:
            task.cancel()

    async def _send_all(self) -> None:
        sent: Counter[int] = Counter()
        async with Client() as client, asyncio.TaskGroup() as tasks:
            for step in self._steps:
                sender, draft, notes = self._events[step.event]
                if retry := sent[step.event]:
                    draft, notes = self._signer(sender).as_retry(draft, retry), []
                    if sender.scheme.tolerance:  # So that it is signed for a later second.
                        await asyncio.sleep(1)
                sent[step.event] += not step.forgery
                event = Drafted(sender, draft, notes + self._signing_notes(sender))
                stored = self._reader.copies(sender.name, sender.identity(draft)[0])
                used = True in stored and not retry
                answers = [asyncio.Event() for _ in range(step.copies)]
                for answered in answers:
                    tasks.create_task(self._deliver(client, event, step, used, answered))
                for answered in answers:
                    await answered.wait()

    async def _deliver(
        self, client: Client, event: Drafted, step: Step, used: bool, answered: asyncio.Event
    ) -> None:
        (sender, draft, notes), options, to = event, self._options, self._to
        id, name = sender.identity(draft)
        attempts = 1 if step.forgery else options.attempts
        real_waits = sender.retries.waits[: attempts - 1] if attempts else sender.retries.waits
        scale = options.time_scale
        waits = [min(wait, LONGEST_WAIT) if scale is None else wait * scale for wait in real_waits]
        url = mask_url(
            to.url if draft.request.target == b"/" else destination_url(to.url, draft.request)
        )

        def prepare() -> tuple[Request, Destination]:
            signer = self._signer(sender)
            return signer.forge(draft, step.forgery) if step.forgery else signer.sign(draft), to

        async for number, _, answer, wait in deliver(client, sender, prepare, waits):
            if answer.ok and not step.forgery:
                self._accepted.add(sender)
            doubt = self._doubt(sender, draft, answer)
            refused = step.forgery or answer.status in REFUSALS
            attempt = SendAttempt(
                number=number,
                of=len(waits) + 1,
                url=url,
                wait=wait,
                real_wait=None if wait is None else real_waits[number - 1],
                id=id,
                name=name,
                forgery=step.forgery,
                unproven=doubt if step.forgery else None,
                id_was_used=used,
                notes=[*notes, doubt] if doubt and refused else notes,
                **answer.summary,
            )
            self._results.put_nowait(attempt)
            answered.set()

    def _doubt(self, sender: Sender, draft: Message, answer: Answer) -> str | None:
        """Why this error may not mean that the app verified the request and refused it."""
        if answer.ok or answer.status is None:
            return None
        if sender in self._accepted and 400 <= answer.status < 500 and answer.status != 429:
            return None
        if answer.status not in REFUSALS:
            advice = "See the app's log" if answer.status >= 500 else "Check the URL"
            return f"A {answer.status} does not show that the request was verified. {advice}."
        key = self._signer(sender).key(draft)
        if self._options.to and key and key.origin == GENERATED and not sender.scheme.key_pair:
            return (
                "Hookwell is signing with a secret that it generated, so your app may refuse "
                f"anything. Set {secret_variable(sender.name)} to your app's secret."
            )
        return None

    def _signer(self, sender: Sender) -> Signer:
        """Made for each attempt, so that a new secret reaches retries too."""
        return Signer(sender, self._secret_store.keyring, self._to, self._options.secret)

    def _signing_notes(self, sender: Sender) -> list[str]:
        note = signing_note(sender, self._secret_store.keyring)
        return [note] if note and (self._options.to or is_unsignable(sender)) else []
