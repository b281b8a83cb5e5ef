"""An attempt whose answer takes time. It is on record while it waits, and again when it ends."""

import asyncio
import time

from aiohttp import web

from hookwell.ingest import response
from hookwell.ingest.decision import Decision
from hookwell.model import Forward, NewAttempt
from hookwell.outbound import forward
from hookwell.store import outbox
from hookwell.store.core import Core
from hookwell.store.feed import Change


async def stall(
    core: Core, http: web.BaseRequest, decision: Decision, recorded: asyncio.Future[None]
) -> web.StreamResponse:
    arrival, step, relays = decision
    released = core.released
    last_byte, relayed = b"", None
    try:
        await recorded
        if step.action == "drip":
            last_byte = await response.drip(http, step, arrival.reply, released)
        elif step.stalls:
            await response.pause(step.delay or None, released)
        arrival.outcome, arrival.status = step.ending
        if relays:
            relayed = await forward.relay(core, arrival)
    except asyncio.CancelledError:  # The sender has hung up, or we are stopping.
        arrival.outcome, arrival.status = "gave-up" if core.url else "interrupted", None
        _settle(core, arrival, None)
        raise
    await asyncio.shield(_settle(core, arrival, relayed))
    if last_byte:
        response.write(http, last_byte)
        return response.break_off(http, "close")
    return response.finish(http, arrival)


def _settle(core: Core, arrival: NewAttempt, relayed: Forward | None) -> asyncio.Future[None]:
    arrival.duration = max(0, time.time() - arrival.id / 1e6)
    settled = core.recorder.settle(arrival, *([outbox.add(relayed)] if relayed else []))
    settled.add_done_callback(lambda _: core.feed.publish(Change("outcome", [arrival.id], relayed)))
    return settled
