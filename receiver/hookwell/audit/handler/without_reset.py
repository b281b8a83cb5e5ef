"""The cases that need no --reset: forgeries and retries must leave the state as it is."""

from collections.abc import Sequence

from hookwell.audit.handler.baseline import FIRST_CHANGE, no_change, not_accepted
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

_ADD_RESET = "Add --reset."


async def verdicts(
    handler: Handler, drafts: Sequence[Message], watcher: Watcher, reporter: Reporter
) -> list[HandlerVerdict]:
    run, state = Run(handler, drafts), await watcher.learn_idle()
    forgeries = list(handler.signer.forgeries(lambda: drafts[0]))
    effective: list[int] = []
    failures: dict[str, HandlerVerdict] = {}

    async def must_not_change(case: str, steps: list[Step], wait: float) -> None:
        nonlocal state
        before, state = state, await watcher.settled(wait)
        if watcher.differ(before, state) and case not in failures:
            failures[case] = reporter.failed(case, Mismatch(steps, exact_difference(before, state)))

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
            raise not_accepted(reporter.names[event], answer)
        before, wait = state, 0 if effective else FIRST_CHANGE * watcher.settle
        state = await watcher.settled(watcher.settle, at_least=wait, unless_changed_from=before)
        if watcher.differ(before, state):
            effective.append(event)

        await run.send(Step(event))
        await must_not_change(RETRY, [*earlier, Step(event), Step(event)], watcher.no_change_time)

    if not effective and not failures:
        raise no_change()
    results = [passed(CLEAN, reporter.changed_by(effective))] if effective else []
    for case in (RETRY, FORGERIES):
        if case in failures:
            results.append(failures[case])
        elif case == FORGERIES and not forgeries:
            results.append(unknown(case, f"{handler.sender.title} signs nothing."))
        else:
            results.append(passed(case, "unchanged") if effective else unknown(case, _ADD_RESET))
    return [*results, unknown(ORDER, _ADD_RESET), unknown(CONCURRENT, _ADD_RESET)]
