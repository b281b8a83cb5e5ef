"""The ceiling: aiohttp on uvloop, reading the body and answering 200."""

import asyncio
import sys

import uvloop
from aiohttp import web


async def answer(request):
    await request.read()
    return web.Response(text="ok\n")


async def serve():
    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(sys.argv[1])).start()
    await asyncio.Event().wait()


uvloop.run(serve())
