"""The stage: an audit's fault rule. It ends when the connection that set it closes."""

from collections.abc import AsyncGenerator, Sequence

from aiohttp import web

from hookwell.control.http import read_body, reply
from hookwell.control.streaming import stream
from hookwell.faults.rules import Rule, Rules, RuleSpec
from hookwell.store.feed import Change, Feed

_LIVE = ("attempt", "outcome")


class StageApi:
    def __init__(self, rules: Rules, feed: Feed) -> None:
        self._rules, self._feed = rules, feed

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/stage", self.hold), web.put("/stage", self.change)]

    async def hold(self, request: web.Request) -> web.StreamResponse:
        rule = Rule(await read_body(request, RuleSpec))
        if self._rules.stage:
            raise web.HTTPConflict(text="Another audit is using this receiver. Wait until it ends.")

        async def attempts() -> AsyncGenerator[Sequence[object]]:
            while True:
                changes = await listener.next()
                ids = [id for change in changes if change.kind in _LIVE for id in change.attempts]
                yield [ids] if ids else []

        self._rules.stage = rule
        self._feed.notify("An audit has begun: it answers in place of the fault rules.")
        try:
            with self._feed.listen() as listener:
                return await stream(request, attempts())
        finally:
            self._rules.end_stage()
            self._feed.notify("The audit has ended.")

    async def change(self, request: web.Request) -> web.Response:
        rule = Rule(await read_body(request, RuleSpec))
        if not self._rules.stage:
            raise web.HTTPConflict(text="No audit is under way. Begin one with POST /stage.")
        self._rules.stage = rule
        self._feed.publish(Change("other"))
        return reply(rule.spec)


def describe(stage: Rule) -> str:
    return f"audit: {stage.plan}" + (f" when {stage.filter.text}" if stage.filter.text else "")
