"""What will happen to an attempt. Nothing here waits or writes."""

import time
from typing import NamedTuple

from hookwell.config.live import LiveConfig
from hookwell.faults.plan import Step
from hookwell.faults.rules import Rules
from hookwell.ingest import response
from hookwell.model import NewAttempt, Request, Verification, is_success
from hookwell.store.candidate import would_match
from hookwell.store.store import Store

_ACCEPT = Step("", "answer", 200)
_REJECT = Step("", "answer", 401)
_REJECT_FOR = {"malformed": Step("", "answer", 400), "too-large": Step("", "answer", 413)}


class Decision(NamedTuple):
    arrival: NewAttempt
    """As it is first recorded."""
    step: Step
    relays: bool
    """The user's app gives the answer."""


def decide(
    store: Store,
    config: LiveConfig,
    rules: Rules,
    id: int,
    request: Request,
    finding: Verification,
    arrived: float,
) -> Decision:
    state = config.initial_state(finding)
    arrival = NewAttempt(id, request, finding, state, None, reply=finding.handshake)
    step = _REJECT_FOR.get(finding.reason or "", _REJECT) if state == "rejected" else _ACCEPT
    if rules:
        step = _planned_step(store, rules, arrival) or step
    # Under --relay, the app answers in place of any plain 2xx of ours.
    relays = config.settings.relay and finding.verified and step.answers_with_success
    if relays or step.stalls:
        arrival.outcome = "stalling"
    else:
        arrival.outcome, arrival.status = step.ending
        if state == "failing" and is_success(arrival.status):
            arrival.state = "accepted"
    arrival.duration = time.time() - arrived
    return Decision(arrival, step, relays)


def _planned_step(store: Store, rules: Rules, arrival: NewAttempt) -> Step | None:
    """The step of the rule that applies, if one does. The attempt gets the rule's reply."""
    refused_as = None if arrival.state == "failing" else arrival.state
    rule = rules.choose(refused_as, lambda filter: would_match(store.reader, filter, arrival))
    if rule is None:
        return None
    step = rule.next_step(arrival.finding)
    arrival.step = step.text
    if rule.template:
        body = arrival.reply.body if arrival.reply else response.phrase(step.status)
        arrival.reply = rule.template.fill(arrival.request, arrival.finding, body)
    return step
