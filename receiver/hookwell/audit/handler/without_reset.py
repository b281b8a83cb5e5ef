"""What a state shows when it cannot be reset: that forgeries and retries leave it as it is."""

from collections.abc import Sequence

from hookwell.audit.handler.baseline import FIRST_CHANGE, no_change, not_taken
from hookwell.audit.handler.delivery import Handler, Run
from hookwell.audit.handler.state import exact_difference
from hookwell.audit.handler.state_cases import (
    CLEAN,
    CONCURRENT,
    FORGERIES,
    ORDER,
    RETRY,
    Mismatch,
    Reporter,
    passed,
    unknown,
)
from hookwell.audit.handler.verdict import HandlerVerdict
from hookwell.audit.handler.watcher import Watcher
from hookwell.outbound.order import Step
from hookwell.senders.message import Message


async def verdicts(
    handler: Handler, drafts: Sequence[Message], watcher: Watcher, reporter: Reporter
) -> list[HandlerVerdict]:
    run, state = Run(handler, drafts), await watcher.learn_idle()
    forgeries = list(handler.signer.forgeries(drafts[0]))
    effective: list[int] = []
    found: dict[str, HandlerVerdict] = {}

    async def must_not_change(case: str, steps: list[Step], quiet: float) -> None:
        nonlocal state
        before, state = state, await watcher.settled(quiet)
        if watcher.differ(before, state) and case not in found:
            found[case] = reporter.failed(case, Mismatch(steps, exact_difference(before, state)))

    for event in range(len(drafts)):
        earlier = [Step(one) for one in range(event)]
        if forged := [Step(event, forgery=name) for name in forgeries]:
            for step in forged:
                await run.send(step)
                if watcher.differ(state, await watcher.read()):
                    forged = [step]
                    break
            await must_not_change(FORGERIES, earlier + forged, watcher.settle)
        (answer,) = await run.send(Step(event))
        if not answer.ok and answer.status != 404:
            raise not_taken(reporter.names[event], answer)
        least = 0 if effective else FIRST_CHANGE * watcher.settle
        before, state = state, await watcher.settled(watcher.settle, least=least, was=state)
        effective += [event] * watcher.differ(before, state)
        await run.send(Step(event))
        await must_not_change(RETRY, [*earlier, Step(event), Step(event)], watcher.vigil)
    if not effective and not found:
        raise no_change()
    judged = [passed(CLEAN, reporter.changed_by(effective))] if effective else []
    for case in (RETRY, FORGERIES):
        proven = effective and (case == RETRY or forgeries)
        judged.append(found.get(case) or (passed(case, "unchanged") if proven else _needs(case)))
    return [*judged, _needs(ORDER), _needs(CONCURRENT)]


def _needs(case: str) -> HandlerVerdict:
    return unknown(case, "Add --reset.")
