"""Sending stored events again."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator

from hookwell.config.live import LiveConfig
from hookwell.config.urls import check_url, destination_url
from hookwell.errors import HookwellError, UsageError
from hookwell.filters import Filter
from hookwell.model import NOT_WHOLE, UNREAD, Event, Forward, Request
from hookwell.outbound.client import Client
from hookwell.outbound.forward import as_forward
from hookwell.outbound.messages import Replayed, ReplayRequest, edit
from hookwell.payload import jsontext
from hookwell.senders.worker import SMALL
from hookwell.store import outbox
from hookwell.store.feed import Change
from hookwell.store.reader import Reader
from hookwell.store.store import Store


async def replay(
    store: Store, config: LiveConfig, client: Client, order: ReplayRequest
) -> AsyncGenerator[Replayed]:
    if order.verbatim and order.edits:
        raise UsageError(
            "--verbatim sends the stored bytes, so it cannot go with a change to them."
        )
    to = check_url(order.to) if order.to else None
    filter = Filter(order.filter)

    def matches(reader: Reader) -> list[int]:
        return [seq for page in reader.pages(filter) for seq in page]

    with store.async_reader() as read:
        seqs = await read(matches) if order.seq is None else [order.seq]
    if not seqs:
        raise HookwellError("No event matches that filter. See `hookwell list`.")
    if order.payload is not None and len(seqs) > 1:
        raise UsageError(f"An edit is for one event, and {len(seqs)} match. Narrow it with id:.")
    if order.shuffle:
        random.Random(order.seed).shuffle(seqs)
    for seq in seqs:
        for event in store.reader.events([seq]):
            for result in await _replay_one(
                store, config, client, order, event, to or _default_target(store, config, event)
            ):
                yield result
    await store.writer.flush()


def _default_target(store: Store, config: LiveConfig, event: Event) -> str:
    """Where the event would be forwarded; with no app to go to, back to the receiver."""
    settings = config.settings
    routed = (r.to for r in settings.routes if store.reader.narrow(Filter(r.when), [event.seq]))
    if target := next(routed, settings.forward or config.url):
        return target
    raise UsageError("There is nowhere to replay to. Add --to URL.")


async def _replay_one(
    store: Store, config: LiveConfig, client: Client, order: ReplayRequest, event: Event, to: str
) -> list[Replayed]:
    request = store.reader.request(event)
    url = destination_url(to, request)
    if problem := _obstacle(config, order, event, request):
        return [Replayed(event.id, event.name, url, skipped=problem)]
    afresh = event.verified and not order.verbatim
    id = event.id
    if afresh and len(request.body) > SMALL:
        id, request = await asyncio.to_thread(_sign_afresh, config, order, event, request)
    elif afresh:
        id, request = _sign_afresh(config, order, event, request)
    # No timeout: the app may be sitting on a breakpoint.
    sending = (client.send(request, url, timeout=None) for _ in range(order.copies))
    results = []
    for answer in await asyncio.gather(*sending):
        forward = as_forward(answer, event.seq, "replay", to, afresh)
        _record(store, forward)
        results.append(Replayed(id, event.name, url, signed_afresh=afresh, **answer.summary))
    return results


def _record(store: Store, forward: Forward) -> None:
    """Not awaited, so that the next replay need not wait for the disk."""
    stored = store.writer.execute(outbox.add(forward))
    stored.add_done_callback(lambda _: store.feed.publish(Change("forward", forward=forward)))


def _obstacle(
    config: LiveConfig, order: ReplayRequest, event: Event, request: Request
) -> str | None:
    if request == UNREAD or event.reason in NOT_WHOLE:
        return "it was not read whole"
    if order.verbatim:
        return None
    # What we did not verify is never signed: that would turn a forgery into a genuine delivery.
    if not event.verified and (order.edits or event.state in ("rejected", "probe")):
        return "it is not verified, so it is never signed; --verbatim sends it as it came"
    if event.verified and not config.secret_store.keyring.key(event.sender):
        return (
            f"there is no secret to sign it with: run `hookwell secret set --sender {event.sender}`"
        )
    if event.verified and event.sender not in config.settings.senders:
        return f"[senders.{event.sender}] is no longer in hookwell.toml"
    return None


def _sign_afresh(
    config: LiveConfig, order: ReplayRequest, event: Event, request: Request
) -> tuple[str, Request]:
    sender = config.settings.senders[event.sender]
    draft = config.verifier.draft(request)
    if order.payload is not None:
        edited = jsontext.parse_input(order.payload, "The edited payload")
        stored = jsontext.parse_body(draft.body, "The stored payload")
        # An edit that changes nothing sends the original, down to its spacing.
        if jsontext.dump(edited) != jsontext.dump(stored):
            draft = draft.with_body(jsontext.dump(edited).encode())
    draft = edit(draft, order.set)
    id = sender.new_id() if order.new_id else None
    if id:
        draft = sender.label(draft, id=id)
    return id or event.id, sender.sign(draft, config.secret_store.keyring, time.time())
