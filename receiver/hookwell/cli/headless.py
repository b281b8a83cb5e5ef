"""Running a server in the foreground until it is told to stop."""

import asyncio
import gc
import os
import queue
import re
import resource
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import uvloop

from hookwell.cli.common import note, paint, say, say_json
from hookwell.cli.secret import describe_origin
from hookwell.config import control
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control import activity
from hookwell.errors import HookwellError
from hookwell.filters import EVERYTHING
from hookwell.model import Json
from hookwell.render import lines, views
from hookwell.render.text import printable
from hookwell.server.receiver import Receiver, receiving
from hookwell.store.feed import Change, Listener
from hookwell.store.store import Store

SHUTDOWN_GRACE = 0.2
"""How long the log may take, at shutdown, to catch up."""


def run_until_signalled(serve: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> None:
    async def main() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await serve(stop)

    _allow_many_connections()
    # What the imports made lives for ever, and the collector need not keep looking at it.
    gc.freeze()
    gc.set_threshold(20_000)
    uvloop.run(main())


def _allow_many_connections() -> None:
    """Each stalled request holds a descriptor, and the usual soft limit is 256 or 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, 65536, 10240):  # macOS refuses its own hard limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return


def run_receiver(directory: Directory, sources: Sources, *, quiet: bool, as_json: bool) -> None:
    async def serve(stop: asyncio.Event) -> None:
        async with receiving(directory, sources) as receiver:
            with receiver.store.feed.listen() as listener:
                if as_json:
                    _announce_json(receiver)
                else:
                    _announce(receiver, control.BIND in sources.environment)
                for _, message in receiver.store.feed.notices:  # From before anyone listened.
                    listener.put(Change("notice", message=message))
                log = _Log(receiver.store, listener, as_json)
                receiver.tasks.spawn(_notices(listener) if quiet else log.run())
                await stop.wait()
                if not quiet:
                    await log.catch_up()

    run_until_signalled(serve)


def _announce_json(receiver: Receiver) -> None:
    address, directory = receiver.address, receiver.store.directory
    say_json(
        {
            "type": "listening",
            "url": address.url,
            "host": receiver.bound["delivery"][0],
            "port": receiver.bound["delivery"][1],
            "control": address.control,
            "token_file": str(directory.address_file("receiver")),
            "dir": str(directory),
            "secrets": receiver.api.snapshot().secrets,
        }
    )


def _announce(receiver: Receiver, chosen_control: bool) -> None:
    status = receiver.api.snapshot()
    facts = [("Data", str(receiver.store.directory))]
    if chosen_control:
        facts.append(("Control", _bound(*receiver.bound["control"])))
    for name, origin in status.secrets.items():
        sender = re.split("[/:]", name)[0]
        facts.append(("Secret", f"{name}: {describe_origin(sender, origin)}"))
    facts += [("Fault", rule.description) for rule in status.rules]
    facts += [("Relay" if status.relay else "Forward", url) for url in status.forward]
    if status.accept_unverified:
        also = " and forwarded" if status.forward_unverified else ""
        facts.append(("Warning", f"unverified requests are accepted{also}"))
    details = (f"  {paint(f'{label:8}', 'dim')} {printable(fact)}" for label, fact in facts)
    address = paint(_bound(*receiver.bound["delivery"]), "strong")
    say("\n".join([f"Hookwell is listening on {address}", *details]))


def _bound(host: str, port: int) -> str:
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    return f"{url} (every interface)" if host in ("0.0.0.0", "::") else url


async def _notices(listener: Listener) -> None:
    while True:
        for change in await listener.next():
            if change.message:
                note(change.message)


class _Log:
    """Prints from a thread of its own, so that a slow or stuck reader delays no answer."""

    def __init__(self, store: Store, listener: Listener, as_json: bool) -> None:
        self._store, self._listener, self._as_json = store, listener, as_json
        self._pending: queue.SimpleQueue[tuple[bytes, Future[None]]] = queue.SimpleQueue()

    async def run(self) -> None:
        threading.Thread(target=self._print_pending, name="hookwell-log", daemon=True).start()
        while True:
            try:
                following = activity.follow(
                    self._store, self._listener, EVERYTHING, payloads=self._as_json
                )
                async for records in following:
                    printed: Future[None] = Future()
                    self._pending.put((self._format(records), printed))
                    await asyncio.shield(asyncio.wrap_future(printed))
            except HookwellError as error:
                note(str(error))
                await asyncio.sleep(1)

    async def catch_up(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._listener.caught_up(), SHUTDOWN_GRACE)

    def _format(self, records: list[Json]) -> bytes:
        if self._as_json:
            return views.encode_lines(records)
        text = "".join(lines.activity_line(record, paint) + "\n" for record in records)
        return text.encode(errors="replace")

    def _print_pending(self) -> None:
        while True:
            data, printed = self._pending.get()
            with suppress(OSError):  # Nobody reads any more, which is no reason to stop receiving.
                while data:
                    data = data[os.write(sys.stdout.fileno(), data) :]
            printed.set_result(None)
