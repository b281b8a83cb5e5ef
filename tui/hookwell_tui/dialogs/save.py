"""SaveRequest an event, or the whole list, to a file."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from textual import on
from textual.widget import Widget
from textual.widgets import Input

from hookwell.archive import formats, source
from hookwell.config.directory import Directory
from hookwell.errors import HookwellError, UsageError
from hookwell.filters import Filter
from hookwell.model import Attempt, Event
from hookwell.store.reader import Reader
from hookwell_tui.dialogs.form import Form, TextCheckbox, field
from hookwell_tui.widgets.choices import Choices

_FORMATS = {
    "sample": (".json", "A sample, for `hookwell send`"),
    "raw": (".bin", "The raw body"),
    "ndjson": (".ndjson", "NDJSON, for `hookwell import`"),
    "har": (".har", "HAR, for browsers and mitmproxy"),
    "curl": (".sh", "A curl command"),
}


class SaveRequest(NamedTuple):
    path: Path
    format: str
    what: Event | Filter
    attempt: Attempt | None
    """If given, save only this attempt of the event."""

    def write(self, directory: Directory, curl_target: str) -> None:
        with Reader(directory) as reader:
            chunks = self._chunks(reader, curl_target)
            temporary = self.path.with_name(f"{self.path.name}.{os.getpid()}.part")
            try:
                with temporary.open("xb") as file:
                    file.writelines(chunks)
                temporary.rename(self.path)
            except OSError as error:
                raise HookwellError(f"Cannot write {self.path}: {error.strerror}.") from None
            finally:
                with suppress(OSError):
                    temporary.unlink()

    def _chunks(self, reader: Reader, curl_target: str) -> Iterable[bytes]:
        what, attempt = self.what, self.attempt
        records: Iterable[source.Record]
        if isinstance(what, Filter):
            records = source.records(reader, reader.stream(what), reveal=False)
        elif self.format == "raw":
            return [reader.exchange(attempt.id if attempt else what.default_attempt)[0].body]
        elif attempt:
            records = [source.record_of(reader, what, attempt, reveal=False)]
        else:
            records = source.records(reader, [[what]], reveal=False)
        return formats.write(self.format, records, curl_target)


class SaveDialog(Form[SaveRequest]):
    heading = "Save to a file"
    verb = "Save"

    def __init__(self, event: Event, attempt: Attempt | None, listed: Filter) -> None:
        super().__init__()
        self._event, self._attempt, self._listed = event, attempt, listed
        self._formats = Choices([[(label, "")] for _, label in _FORMATS.values()])
        # The name comes from the sender, so remove anything that could form a path.
        stem = re.sub(r"[^\w.-]+", "-", f"{event.name[:60]}-{event.id[:8]}").strip(".-")
        self._path = Input(f"{stem}.json", select_on_focus=False, compact=True)
        self._all = TextCheckbox("All listed events")

    def fields(self) -> Iterator[Widget]:
        yield from (self._formats, field("File", self._path), self._all)

    @property
    def _format(self) -> str:
        return list(_FORMATS)[self._formats.cursor]

    @on(Choices.Moved)
    def _update_extension(self) -> None:
        extensions = "|".join(re.escape(extension) for extension, _ in _FORMATS.values())
        self._path.value = re.sub(f"({extensions})$", _FORMATS[self._format][0], self._path.value)

    def result(self) -> SaveRequest:
        path = Path(os.path.expanduser(self._path.value.strip()))  # noqa: PTH111 - never raises
        if os.path.lexists(path):
            raise UsageError(f"{path} already exists. Choose another name.")
        if not os.path.isdir(path.parent):  # noqa: PTH112 - never raises
            raise UsageError(f"There is no folder {path.parent}.")
        if self._all.value and self._format in ("sample", "raw"):
            raise UsageError("That format holds only one event. Choose NDJSON, HAR or curl.")
        if self._format == "sample" and self._event.payload_text is None:
            raise UsageError("This event has no JSON payload. Choose the raw body.")
        what = self._listed if self._all.value else self._event
        return SaveRequest(path, self._format, what, self._attempt)
