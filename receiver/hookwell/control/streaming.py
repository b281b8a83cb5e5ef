"""Answers made of JSON lines, sent as they come."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from aiohttp import web

from hookwell.control.http import error_status
from hookwell.errors import HookwellError
from hookwell.render import views


async def stream(
    request: web.Request, batches: AsyncGenerator[Sequence[object]]
) -> web.StreamResponse:
    """The status goes out at once, so a later error is reported in a last line."""
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    with suppress(ConnectionError):
        try:
            async with aclosing(batches):
                async for batch in batches:
                    await response.write(views.encode_lines(batch))
        except HookwellError as error:
            failure = {"failure": str(error), "status": error_status(error)}
            await response.write(views.encode_lines([failure]))
    return response


async def stream_results(
    request: web.Request, results: AsyncGenerator[object]
) -> web.StreamResponse:
    """The status waits for the first result, so that a bad request gets an error status."""

    async def batches(first: object) -> AsyncGenerator[Sequence[object]]:
        yield [] if first is None else [first]
        async for result in results:
            yield [result]

    async with aclosing(results):
        return await stream(request, batches(await anext(results, None)))
