"""How long a sender waits for an answer, and how it tries again."""

from typing import NamedTuple, Self

from hookwell.render.units import parse_duration
from hookwell.senders.definition import Definition

DEFAULT_WAITS = (1, 2, 4)


class RetryPolicy(NamedTuple):
    timeout: float
    waits: tuple[float, ...]
    header_templates: dict[str, str]
    stated: bool
    """The sender documents these waits. Otherwise they are our assumption."""

    @classmethod
    def of(cls, definition: Definition) -> Self:
        given = definition.retry_waits
        return cls(
            parse_duration(str(definition.timeout)),
            DEFAULT_WAITS if given is None else tuple(parse_duration(str(wait)) for wait in given),
            definition.retry_headers,
            stated=given is not None and not definition.retries_assumed,
        )

    def headers(self, retry: int, status: int | None) -> dict[str, str | None]:
        """The headers that the sender adds to a retry, given the answer to the attempt before."""
        cause = "timeout" if status is None else "error"
        return {
            name: template.replace("{retry}", str(retry)).replace("{cause}", cause)
            for name, template in self.header_templates.items()
        }
