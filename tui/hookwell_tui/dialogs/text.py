"""The base class of dialogs that only show text."""

from collections.abc import Iterable, Iterator

from textual.binding import Binding
from textual.widget import Widget

from hookwell_tui.detail.document import Document
from hookwell_tui.detail.sections import Section
from hookwell_tui.dialogs.form import Dialog

_FRAME_LINES = 5


class TextDialog(Dialog[None]):
    BINDINGS = [
        Binding("escape,q", "dismiss", "Close"),
        Binding("question_mark,d", "dismiss", show=False),
    ]
    DEFAULT_CLASSES = "large"

    def sections(self, width: int) -> Iterable[Section]:
        raise NotImplementedError

    def fields(self) -> Iterator[Widget]:
        self._document = Document()
        yield self._document

    def on_resize(self) -> None:
        self.call_after_refresh(self.lay_out)

    def lay_out(self) -> None:
        self._document.show(list(self.sections(self._document.line_width)), reset=True)
        self.query_one(".dialog").styles.max_height = max(self._document.count, 6) + _FRAME_LINES
