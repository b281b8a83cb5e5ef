"""How long a sender waits for an answer, and how it tries again."""

from typing import NamedTuple, Self

from hookwell.render.units import parse_duration
from hookwell.senders.definition import Definition


class RetryPolicy(NamedTuple):
    timeout: float
    waits: tuple[float, ...]
    header_templates: dict[str, str]

    @classmethod
    def of(cls, definition: Definition) -> Self:
        waits = tuple(parse_duration(str(wait)) for wait in definition.retry_waits)
        return cls(parse_duration(str(definition.timeout)), waits, definition.retry_headers)

    def headers(self, retry: int, status: int | None) -> dict[str, str | None]:
        """What the sender adds to a retry, given the answer to the attempt before."""
        cause = "timeout" if status is None else "error"
        return {
            name: template.replace("{retry}", str(retry)).replace("{cause}", cause)
            for name, template in self.header_templates.items()
        }
