"""Runs a remote Reader's queries, so that commands use one Reader for local and remote data."""

import re
import sqlite3
from contextlib import ExitStack
from typing import Any

from aiohttp import web
from msgspec import DecodeError, msgpack

from hookwell.control.http import read_body, reply
from hookwell.errors import UsageError
from hookwell.store.async_reader import AsyncReader
from hookwell.store.reader import Reader
from hookwell.store.schema import EVENTS
from hookwell.store.store import Store


class QueryApi(ExitStack):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._idle: list[AsyncReader] = []

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/query", self.query)]

    async def query(self, request: web.Request) -> web.Response:
        try:
            digest, sql, params = msgpack.decode(await read_body(request, bytes))
        except (DecodeError, TypeError, ValueError):
            digest, sql, params = None, "", []
        if digest != EVENTS.digest or not re.match(r"(?i)\s*(select|with)\b", str(sql)):
            raise UsageError("That receiver is another version of Hookwell. Install the same one.")

        def run(reader: Reader) -> list[Any]:
            reader.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            return reader.rows(sql, params)

        read = self._idle.pop() if self._idle else self.enter_context(self._store.async_reader())
        try:
            return reply(msgpack.encode(await read(run)))
        finally:
            self._idle.append(read)
