"""What will happen to an attempt. Nothing here waits or writes."""

import time

from msgspec import Struct

from hookwell.config.destination import Destination
from hookwell.config.live import LiveConfig
from hookwell.faults.plan import Step
from hookwell.faults.rules import Rule, Rules
from hookwell.http_messages import Reply, is_success
from hookwell.model import NewAttempt
from hookwell.outbound.client import Client
from hookwell.outbound.relay import is_relayed
from hookwell.store.candidate import would_match
from hookwell.store.store import Store

_ACCEPT = Step("", "answer", 200)
_LOOP = Step("", "answer", 508)
_REJECT = Step("", "answer", 401)
_REJECT_FOR = {
    "malformed": Step("", "answer", 400),
    "too-large": Step("", "answer", 413),
    "not-checked": Step("", "answer", 503),
}


class Decision(Struct, gc=False):
    attempt: NewAttempt
    """As it is first recorded."""
    step: Step
    relay_to: Destination | None
    """The app that gives the answer."""


class Decider:
    def __init__(self, store: Store, config: LiveConfig, rules: Rules, client: Client) -> None:
        self._store, self._config, self._rules, self._client = store, config, rules, client

    def decide(self, attempt: NewAttempt, arrived: float) -> Decision:
        verification, settings = attempt.verification, self._config.settings
        step = _ACCEPT if attempt.admitted else _REJECT_FOR.get(verification.reason or "", _REJECT)
        if attempt.admitted and verification.status != 200:
            step = Step("", "answer", verification.status)
        relays = settings.relay and is_relayed(attempt, settings)
        if settings.forwards and self._client.has_marked(attempt.request):
            step = _LOOP
            self._store.feed.notify(
                "A request came back here. Point --forward at your app, not at the tunnel."
            )
        elif (stage := self._rules.stage) and self._is_audited(attempt, stage):
            # It stays unverified, and goes to the app only if the settings would have let it in.
            attempt.routable, attempt.admitted, attempt.refused = attempt.admitted, True, False
            step, relays = _next_step(stage, attempt), False
        elif self._rules and (rule := self._rule_for(attempt)):
            step = _next_step(rule, attempt)
        if attempt.reply is None:
            if is_success(step.status):
                attempt.reply = verification.reply
            elif verification.reason and not attempt.admitted and not attempt.step:
                attempt.reply = Reply.refusal(verification.reason)
        # Under --relay, the app answers in place of any plain 2xx of ours.
        relay_to = settings.forward if relays and step.answers_with_success else None
        if relay_to or step.stalls:
            attempt.outcome = "stalling"
        else:
            attempt.outcome, attempt.status = step.ending
        attempt.duration = time.time() - arrived
        return Decision(attempt, step, relay_to)

    def _is_audited(self, attempt: NewAttempt, stage: Rule) -> bool:
        found = attempt.verification
        if found.probe or found.reason in ("too-large", "not-checked"):
            return False
        return not stage.filter.text or would_match(self._store.reader, stage.filter, attempt)

    def _rule_for(self, attempt: NewAttempt) -> Rule | None:
        refused_as = None if attempt.state == "failing" else attempt.state
        reader = self._store.reader
        return self._rules.choose(refused_as, lambda filter: would_match(reader, filter, attempt))


def _next_step(rule: Rule, attempt: NewAttempt) -> Step:
    """Also sets the attempt's `step`, and its `reply` if the rule has one."""
    step = rule.next_step(attempt)
    attempt.step = step.text
    if rule.template:
        wanted = attempt.verification.reply if is_success(step.status) else None
        body = (wanted or Reply.usual(step.status)).body
        attempt.reply = rule.template.fill(attempt.request, attempt.verification, body)
    return step
