"""What aiohttp on uvloop can do with none of Hookwell's own work.

Given a database, it also verifies each token and commits it to a table with no index.
"""

import asyncio
import os
import sys

import aiosqlite
import jwt
import uvloop
from aiohttp import web


async def answer(request):
    await request.read()
    return web.Response(text="ok\n")


async def verifying_and_committing(path):
    key, database = (
        os.environ["HOOKWELL_SECRET"],
        await aiosqlite.connect(path, isolation_level=None),
    )
    await database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bodies (body)"
    )

    async def handle(request):
        body = await request.read()
        jwt.decode(body, key, ["HS256"])
        await database.execute_fetchall("INSERT INTO bodies VALUES (?)", (body,))
        return web.Response(text="ok\n")

    return handle


async def serve(port, database=None):
    handler = await verifying_and_committing(database) if database else answer
    runner = web.ServerRunner(web.Server(handler, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(port)).start()
    await asyncio.Event().wait()


uvloop.run(serve(*sys.argv[1:]))
