"""The left pane: groups with live counts, failing counts and unread marks."""

from itertools import pairwise, takewhile

from textual.binding import Binding
from textual.message import Message

from hookwell.render.text import printable
from hookwell_tui.groups.grouping import ALL, MODES, Node
from hookwell_tui.spans import Line, fit, width_of
from hookwell_tui.widgets.line_list import LineList


class GroupTree(LineList):
    BINDINGS = [
        Binding("space", "fold", "Fold or unfold a group", show=False),
        Binding("enter", "screen.focus_pane(1)", "Go to its events", show=False),
    ]

    class Selected(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.mode = MODES[0]
        self.selected = ALL
        self._all = self._shown = [ALL]
        self._parents: set[str] = set()
        self._folded: set[str] = set()
        self._seen: dict[str, int] | None = None
        self.border_title = "By event"

    def regroup(self) -> None:
        self.mode = MODES[(MODES.index(self.mode) + 1) % len(MODES)]
        self.border_title = f"By {self.mode}"
        self._seen = None

    def show(self, nodes: list[Node]) -> None:
        if self._seen is None:  # What was there before we looked is not news.
            self._seen = {node.filter: node.total for node in nodes}
        elif nodes == self._all:
            return
        self._all = nodes
        pairs = pairwise(nodes)
        self._parents = {node.filter for node, after in pairs if after.depth > node.depth}
        self._arrange()

    def _arrange(self) -> None:
        self._shown, hidden_below = [], None
        for node in self._all:
            if hidden_below is None or node.depth <= hidden_below:
                self._shown.append(node)
                hidden_below = node.depth if node.filter in self._folded else None
        filters = [node.filter for node in self._shown]
        kept = self.selected.filter in filters
        self.show_lines(len(filters), filters.index(self.selected.filter) if kept else 0)
        self.cursor_moved()

    def cursor_moved(self) -> None:
        previous, self.selected = self.selected, self._shown[self.cursor]
        if self._seen is not None:
            after = self._all[self._all.index(self.selected) + 1 :]
            below = takewhile(lambda node: node.depth > self.selected.depth, after)
            self._seen |= {node.filter: node.total for node in (self.selected, *below)}
        if self.selected.filter != previous.filter:
            self.refresh()
            self.post_message(self.Selected())

    def action_fold(self) -> None:
        self._folded ^= {self.selected.filter}
        self._arrange()

    def clicked(self, index: int, column: int) -> None:
        self.move_to(index)
        if column <= 2 * self.selected.depth + 1:
            self.action_fold()

    def line(self, index: int) -> Line:
        node = self._shown[index]
        unread = node.total > (self._seen or {}).get(node.filter, 0)
        counts: Line = [(f" !{_short(node.failing)}", "warn")] if node.failing else []
        counts += [(f" {_short(node.total):>2}", "accent" if unread else "dim")]
        counts += [("•" if unread else " ", "accent")]
        lead = "  " * node.depth
        if node.filter in self._parents:
            lead += "▸ " if node.filter in self._folded else "▾ "
        elif node.scope:
            lead += "  " if self._parents else ""
        label = fit(printable(node.label), self.line_width - len(lead) - width_of(counts))
        return [(lead, "dim"), (label, node.tone or ("strong" if unread else "")), *counts]


def _short(count: int) -> str:
    if count < 10_000:
        return f"{count:,}"
    return f"{count // 1000}k" if count < 10**6 else f"{count / 1e6:.1f}M"
