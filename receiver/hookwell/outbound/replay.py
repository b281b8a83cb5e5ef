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
from hookwell.http_messages import Request
from hookwell.model import Attempt, Event, Forward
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
        self, store: Store, config: LiveConfig, client: Client, options: ReplayRequest
    ) -> None:
        if options.verbatim and options.edits:
            raise UsageError(
                "--verbatim sends the stored bytes, so it cannot be used with an edit."
            )
        self._store, self._config, self._client, self._options = store, config, client, options
        self._filter = Filter(options.filter)
        self._known = config.settings.destinations
        self._to = options.destination(options.to, self._known) if options.to else None

    async def results(self) -> AsyncGenerator[Replayed]:
        for seq in await self._choose():
            for event in self._store.reader.events([seq]):
                try:
                    if problem := self._missing_route(event):
                        yield Replayed(event.id, event.name, "", skipped=problem)
                        continue
                    for attempt, to in self._deliveries(event):
                        for result in await self._send(event, attempt, to):
                            yield result
                except EventDeleted:
                    yield Replayed(event.id, event.name, "", skipped="it has just been deleted")
        await self._store.writer.flush()

    async def _choose(self) -> list[int]:
        options = self._options

        def matches(reader: Reader) -> list[int]:
            return [seq for page in reader.pages(self._filter) for seq in page]

        with self._store.async_reader() as read:
            seqs = await read(matches) if options.seq is None else [options.seq]
        if not seqs:
            raise HookwellError("No event matches that filter. See `hookwell list`.")
        if (options.payload is not None or options.attempt) and len(seqs) > 1:
            what = "An attempt's number" if options.attempt else "An edit"
            raise UsageError(f"{what} is for one event, and {len(seqs)} match. Narrow it with id:.")
        if options.shuffle:
            return shuffled(seqs, random.Random(options.seed))
        return seqs

    def _missing_route(self, event: Event) -> str | None:
        """An event that was chosen because it failed must not go to an app that accepted it."""
        if self._to or "app" not in self._filter.required:
            return None
        forwards = self._store.reader.latest_forwards(event.seq)
        routed = {to.name for to in self._known}
        failed = {f.destination for f in forwards if f.result == "error"}
        all_routes_are_new = routed and routed.isdisjoint(f.destination for f in forwards)
        if not failed or failed & routed or all_routes_are_new:
            return None
        return f"it failed at {printable(min(failed))}, which no longer has a route. Add --to URL"

    def _deliveries(self, event: Event) -> list[tuple[Attempt, Destination]]:
        """Where the event failed, or else where it is forwarded, or else the receiver itself."""
        reader, options = self._store.reader, self._options
        chosen = reader.attempt(event, options.attempt)
        known = {to.name: to for to in self._known}
        forwards = [f for f in reader.latest_forwards(event.seq) if f.destination in known]
        if self._to:  # An app with a route of its own gets the attempt that was meant for it.
            forwards = [f for f in forwards if f.destination == self._to.name]
        forwards = [f for f in forwards if f.result == "error"] or forwards
        if forwards and not options.attempt:
            pairs = dict.fromkeys((f.attempt, f.destination) for f in forwards)
            return [
                (reader.attempt_by_id(id), self._to or options.over(known[to])) for id, to in pairs
            ]
        if self._to:
            return [(chosen, self._to)]
        routes = self._config.settings.routes
        routed = [to for to, when in routes if reader.attempt_matches(Filter(when), chosen.id)]
        if not routed and not self._config.url:
            raise UsageError("There is nowhere to replay to. Add --to URL.")
        routed = routed or [Destination(self._config.url or "")]
        return [(chosen, options.over(to)) for to in dict.fromkeys(routed)]

    async def _send(self, event: Event, attempt: Attempt, to: Destination) -> list[Replayed]:
        options, request = self._options, self._store.reader.exchange(attempt.id)[0]
        address = destination_url(to.url, request)
        url = mask_url(address, attempt.proof)
        if problem := self._why_skipped(event, attempt):
            return [Replayed(event.id, attempt.name, url, skipped=problem)]
        id, edited, note, added = event.id, False, None, list[str]()
        afresh = not options.verbatim and (event.verified or options.edits)
        if afresh and (note := self._why_unsignable(event, attempt)):
            if options.edits or self._has_expired(event, attempt):
                problem = f"it cannot be signed afresh: {note}; --verbatim sends it as it came"
                return [Replayed(event.id, attempt.name, url, skipped=problem)]
            afresh = False
        if afresh:
            # An app that gets forwards expects the signature to cover the original URL.
            is_forwarded = any(known.name == to.name for known in self._known)
            request, new_id, edited, added = await self._config.worker.run(
                _sign_afresh,
                request,
                event.sender,
                attempt.secret,
                options,
                None if is_forwarded else address,
            )
            id, keyring = new_id or id, self._config.verifier.keyring
            if attempt.secret and not keyring.signing_key(
                event.sender, attempt.subscription, attempt.secret
            ):
                note = f"signed with another secret, as {attempt.secret} is gone"
        record = replace(new_forward(attempt, "replay", to), edited=edited)
        # No timeout: the app may be sitting on a breakpoint.
        sending = (self._client.send(request, to, timeout=None) for _ in range(options.copies))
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

    def _why_skipped(self, event: Event, attempt: Attempt) -> str | None:
        options, verifier = self._options, self._config.verifier
        if not attempt.whole:
            return "it was not read whole"
        if options.verbatim:
            return None
        # What we did not verify is never signed: that would turn a forgery into a genuine delivery.
        unverified = "it is not verified, so it is never signed; --verbatim sends it as it came"
        if attempt.state in ("rejected", "probe"):
            return unverified
        if not event.verified and not options.edits:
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
    options: ReplayRequest,
    url: str | None,
) -> tuple[Request, str | None, bool, list[str]]:
    """Returns the request, its new id if any, whether it was edited, and notes on added keys."""
    sender = verifier.senders[sender_name]
    draft = original = verifier.draft(sender_name, request)
    if options.payload is not None:
        new = jsontext.dump_exact(jsontext.parse_input(options.payload, "The edited payload"))
        # An edit that changes nothing sends the original, down to its spacing.
        if not draft.payload or new != jsontext.dump_exact(
            jsontext.parse_exact(draft.payload.text)
        ):
            draft = draft.with_payload(new)
    id = sender.new_id() if options.new_id else None
    changed = sender.edit(draft, options.set)
    added = list(added_keys(draft.document, changed.document)) if options.set else []
    draft = sender.label(changed, id=id)
    edited = draft.request != original.request
    if url and sender.scheme.signs_url:  # Forwarding headers would name the old URL.
        draft = draft.with_headers(dict.fromkeys(FORWARDING_HEADERS))
    signed = verifier.sign_again(sender, draft, original, secret, time.time(), url)
    return signed, id, edited, added
