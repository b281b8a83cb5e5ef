"""Sending stored events again."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.live import LiveConfig
from hookwell.config.urls import destination_url
from hookwell.errors import EventDeleted, HookwellError, UsageError
from hookwell.filters import Filter
from hookwell.model import Attempt, Event, Forward, Request
from hookwell.outbound.client import Client
from hookwell.outbound.messages import Replayed, ReplayRequest
from hookwell.outbound.order import shuffled
from hookwell.outbound.records import new_forward, with_answer
from hookwell.payload import jsontext
from hookwell.render.mask import mask_url
from hookwell.render.text import printable
from hookwell.senders.outgoing import added_keys
from hookwell.senders.public_url import FORWARDING_HEADERS
from hookwell.senders.verifier import EXPIRY_MARGIN, Verifier
from hookwell.store import outbox
from hookwell.store.reader import Reader
from hookwell.store.store import Store


class Replay:
    def __init__(
        self, store: Store, config: LiveConfig, client: Client, order: ReplayRequest
    ) -> None:
        if order.verbatim and order.edits:
            raise UsageError("--verbatim sends the stored bytes, so it cannot go with a change.")
        self._store, self._config, self._client, self._order = store, config, client, order
        self._filter = Filter(order.filter)
        self._known = config.settings.destinations
        self._to = order.destination(order.to, self._known) if order.to else None

    async def results(self) -> AsyncGenerator[Replayed]:
        for seq in await self._choose():
            for event in self._store.reader.events([seq]):
                try:
                    if problem := self._no_way_back(event):
                        yield Replayed(event.id, event.name, "", skipped=problem)
                        continue
                    for attempt, to in self._deliveries(event):
                        for result in await self._send(event, attempt, to):
                            yield result
                except EventDeleted:
                    yield Replayed(event.id, event.name, "", skipped="it has just been deleted")
        await self._store.writer.flush()

    async def _choose(self) -> list[int]:
        order = self._order

        def matches(reader: Reader) -> list[int]:
            return [seq for page in reader.pages(self._filter) for seq in page]

        with self._store.async_reader() as read:
            seqs = await read(matches) if order.seq is None else [order.seq]
        if not seqs:
            raise HookwellError("No event matches that filter. See `hookwell list`.")
        if (order.payload is not None or order.attempt) and len(seqs) > 1:
            what = "An attempt's number" if order.attempt else "An edit"
            raise UsageError(f"{what} is for one event, and {len(seqs)} match. Narrow it with id:.")
        if order.shuffle:
            return shuffled(seqs, random.Random(order.seed))
        return seqs

    def _no_way_back(self, event: Event) -> str | None:
        """One that was chosen for its failure must not go to an app that has taken it."""
        if self._to or "app" not in self._filter.required:
            return None
        forwards, known = (
            self._store.reader.latest_forwards(event.seq),
            {to.name for to in self._known},
        )
        failed = {f.destination for f in forwards if f.result == "error"}
        if (
            not failed
            or failed & known
            or (known and known.isdisjoint(f.destination for f in forwards))
        ):
            return None
        return f"it failed at {printable(min(failed))}, where no route leads now. Add --to URL"

    def _deliveries(self, event: Event) -> list[tuple[Attempt, Destination]]:
        """To where it failed, or else to where it is forwarded, or else back to the receiver."""
        reader, order = self._store.reader, self._order
        chosen = reader.attempt(event, order.attempt)
        known = {to.name: to for to in self._known}
        forwards = [f for f in reader.latest_forwards(event.seq) if f.destination in known]
        if self._to:  # An app with a route of its own gets the attempt that was meant for it.
            forwards = [f for f in forwards if f.destination == self._to.name]
        forwards = [f for f in forwards if f.result == "error"] or forwards
        if forwards and not order.attempt:
            pairs = dict.fromkeys((f.attempt, f.destination) for f in forwards)
            return [
                (reader.attempt_by_id(id), self._to or order.over(known[to])) for id, to in pairs
            ]
        if self._to:
            return [(chosen, self._to)]
        routes = self._config.settings.routes
        routed = [to for to, when in routes if reader.attempt_matches(Filter(when), chosen.id)]
        if not routed and not self._config.url:
            raise UsageError("There is nowhere to replay to. Add --to URL.")
        routed = routed or [Destination(self._config.url or "")]
        return [(chosen, order.over(to)) for to in dict.fromkeys(routed)]

    async def _send(self, event: Event, attempt: Attempt, to: Destination) -> list[Replayed]:
        order, request = self._order, self._store.reader.exchange(attempt.id)[0]
        address = destination_url(to.url, request)
        url = mask_url(address, attempt.proof)
        if problem := self._obstacle(event, attempt):
            return [Replayed(event.id, attempt.name, url, skipped=problem)]
        id, edited, note, added = event.id, False, None, list[str]()
        afresh = not order.verbatim and (event.verified or order.edits)
        if afresh and (note := self._why_unsignable(event, attempt)):
            if order.edits or self._has_expired(event, attempt):
                problem = f"it cannot be signed afresh: {note}; --verbatim sends it as it came"
                return [Replayed(event.id, attempt.name, url, skipped=problem)]
            afresh = False
        if afresh:
            # An app that takes forwards expects the URL that the sender signed.
            is_forwarded = any(known.name == to.name for known in self._known)
            request, new_id, edited, added = await self._config.worker.run(
                _sign_afresh,
                request,
                event.sender,
                attempt.secret,
                order,
                None if is_forwarded else address,
            )
            id, keyring = new_id or id, self._config.verifier.keyring
            if attempt.secret and not keyring.signing_key(
                event.sender, attempt.subscription, attempt.secret
            ):
                note = f"signed with another secret, as {attempt.secret} is gone"
        record = replace(new_forward(attempt, "replay", to), edited=edited)
        # No timeout: the app may be sitting on a breakpoint.
        sending = (self._client.send(request, to, timeout=None) for _ in range(order.copies))
        results = []
        for answer in await asyncio.gather(*sending):
            self._record(with_answer(record, answer, signed_afresh=afresh))
            results.append(
                Replayed(
                    id, attempt.name, url, afresh, edited, note=note, added=added, **answer.summary
                )
            )
        return results

    def _record(self, forward: Forward) -> None:
        """Not awaited, so that the next replay need not wait for the disk."""
        statements, names = [outbox.add(forward)], [to.name for to in self._known]
        if forward.result == "ok" and not forward.edited and forward.destination in names:
            statements.append(outbox.retire_errors(forward.event, forward.destination, names))
        stored = self._store.writer.execute(*statements)
        stored.add_done_callback(lambda _: self._store.feed.publish_forward(forward))

    def _why_unsignable(self, event: Event, attempt: Attempt) -> str | None:
        verifier = self._config.verifier
        sender = verifier.senders[event.sender]
        key = verifier.keyring.signing_key(event.sender, attempt.subscription, attempt.secret)
        key = key or verifier.keyring.signing_key(event.sender, attempt.subscription)
        return f"only {sender.title} has its private key" if sender.keeps_its_key(key) else None

    def _has_expired(self, event: Event, attempt: Attempt) -> bool:
        tolerance = self._config.verifier.senders[event.sender].scheme.tolerance
        return bool(tolerance and time.time() + EXPIRY_MARGIN > attempt.received + tolerance)

    def _obstacle(self, event: Event, attempt: Attempt) -> str | None:
        order, verifier = self._order, self._config.verifier
        if not attempt.whole:
            return "it was not read whole"
        if order.verbatim:
            return None
        # What we did not verify is never signed: that would turn a forgery into a genuine delivery.
        unverified = "it is not verified, so it is never signed; --verbatim sends it as it came"
        if attempt.state in ("rejected", "probe"):
            return unverified
        if not event.verified and not order.edits:
            return None
        if not (sender := verifier.senders.get(event.sender)):
            return f"[senders.{event.sender}] is no longer in hookwell.toml"
        if not event.verified:
            return unverified if attempt.reason or sender.scheme.uses_secret else None
        if sender.scheme.uses_secret and not verifier.keyring.keys_for(
            event.sender, attempt.subscription
        ):
            return f"there is no secret to sign it with: run {sender.scheme.secret_command()}"
        return None


def _sign_afresh(
    verifier: Verifier,
    request: Request,
    sender_name: str,
    secret: str,
    order: ReplayRequest,
    url: str | None,
) -> tuple[Request, str | None, bool, list[str]]:
    """The request to send, its new id if it has one, whether it was edited, and the keys added."""
    sender = verifier.senders[sender_name]
    draft = original = verifier.draft(sender_name, request)
    if order.payload is not None:
        new = jsontext.dump(jsontext.parse_input(order.payload, "The edited payload"))
        # An edit that changes nothing sends the original, down to its spacing.
        if not draft.payload or new != jsontext.dump(jsontext.parse_exact(draft.payload.text)):
            draft = draft.with_payload(new)
    id = sender.new_id() if order.new_id else None
    changed = sender.edit(draft, order.set)
    added = list(added_keys(draft.document, changed.document)) if order.set else []
    draft = sender.label(changed, id=id)
    edited = draft.request != original.request
    if url and sender.scheme.signs_url:  # They would point the app at the old URL.
        draft = draft.with_headers(dict.fromkeys(FORWARDING_HEADERS))
    signed = verifier.sign_again(sender, draft, original, secret, time.time(), url)
    return signed, id, edited, added
