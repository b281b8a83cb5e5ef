"""An attempt whose answer takes time. It is on record while it waits, and again when it ends."""

import asyncio
import time

from aiohttp import web

from hookwell.config.live import LiveConfig
from hookwell.faults.rules import Rules
from hookwell.ingest import response
from hookwell.ingest.decision import Decision
from hookwell.model import Forward, NewAttempt
from hookwell.outbound import forward
from hookwell.outbound.client import Client
from hookwell.store import outbox
from hookwell.store.feed import Change
from hookwell.store.store import Store


async def stall(
    store: Store,
    config: LiveConfig,
    rules: Rules,
    client: Client,
    http: web.BaseRequest,
    decision: Decision,
    recorded: asyncio.Future[None],
) -> web.StreamResponse:
    arrival, step, relays = decision
    released = rules.released
    last_byte, relayed = b"", None
    try:
        await recorded
        if step.action == "drip":
            last_byte = await response.drip(http, step, arrival.reply, released)
        elif step.stalls:
            await response.pause(step.delay or None, released)
        arrival.outcome, arrival.status = step.ending
        if relays:
            relayed = await forward.relay(store, config, client, arrival)
    except asyncio.CancelledError:  # The sender has hung up, or we are stopping.
        arrival.outcome, arrival.status = "gave-up" if config.url else "interrupted", None
        _settle(store, arrival, None)
        raise
    await asyncio.shield(_settle(store, arrival, relayed))
    if last_byte:
        response.write(http, last_byte)
        return response.break_off(http, "close")
    return response.finish(http, arrival)


def _settle(store: Store, arrival: NewAttempt, relayed: Forward | None) -> asyncio.Future[None]:
    arrival.duration = max(0, time.time() - arrival.id / 1e6)
    settled = store.recorder.settle(arrival, *([outbox.add(relayed)] if relayed else []))
    settled.add_done_callback(
        lambda _: store.feed.publish(Change("outcome", [arrival.id], relayed))
    )
    return settled
