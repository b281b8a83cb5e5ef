"""The outcome of an audit of one sender."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hookwell.audit.report import Verdict, fails, tally, verdict_text
from hookwell.audit.sender.cases import judge
from hookwell.audit.sender.deliveries import Delivery
from hookwell.audit.sender.policy import Policy
from hookwell.render.lines import Paint, plain
from hookwell.render.text import printable

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender


class Audit:
    """Iterate for the verdicts, or index by a case's name. It is true unless one failed."""

    def __init__(
        self,
        cases: Sequence[str],
        deliveries: Sequence[Delivery],
        sender: "Sender | None",
        *,
        name_events: bool = False,
    ) -> None:
        self.sender = deliveries[0].first.event.sender if deliveries else ""
        self.policy = Policy.observed(deliveries)
        self.notes: list[str] = []
        # A retry that no receiver could accept must be reported, even if only `retry` was chosen.
        if "retry" in cases and any(one.empty_retry for one in deliveries):
            cases = [*cases, "same-payload"]
        if "retry" in cases and any(one.badly_signed_retry for one in deliveries):
            cases = [*cases, "fresh-signature"]
        # If requests with no id come again after a 200, the ones after a failure prove nothing.
        if any(one.first.run and one.first.status == 200 and one.is_inferred for one in deliveries):
            cases = [*cases, "success"]
        verdicts = {name: judge(name, deliveries, name_event=name_events) for name in cases}
        if sender and (described := Policy.described(sender)):
            claim = "states" if sender.retries.stated else "is assumed to have"
            differences = dict(self.policy.differences(described))
            for name in differences.keys() & verdicts.keys():
                remark = f"\nBut {sender.title} {claim} {differences[name]}."
                verdicts[name] = replace(verdicts[name], evidence=verdicts[name].evidence + remark)
            self.notes.append(f"{sender.title} {claim}: {described}.")
            unlike = ", and ".join(differences.values())
            differs = f"What was seen does not fit its description, which has {unlike}."
            self.notes.append(differs if unlike else "Nothing that was seen contradicts that.")
        self.verdicts = list(verdicts.values())

    @property
    def passed(self) -> bool:
        return not any(map(fails, self.verdicts))

    def __bool__(self) -> bool:
        return self.passed

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.verdicts)

    def __getitem__(self, case: str) -> Verdict:
        return {verdict.case: verdict for verdict in self.verdicts}[case]

    def summary(self) -> str:
        lines = [tally(self.verdicts), f"Observed: {self.policy}.", *self.notes]
        return "\n".join(map(printable, lines))

    def text(self, paint: Paint = plain) -> str:
        # Show a rule's source only where the rule was broken.
        shown = (verdict if verdict.fix else replace(verdict, source=None) for verdict in self)
        return "\n".join([*(verdict_text(one, paint, 16) for one in shown), "", self.summary()])

    def __repr__(self) -> str:
        return self.text()
