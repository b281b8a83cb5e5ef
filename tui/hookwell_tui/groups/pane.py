"""The tree of groups, with live counts, failing counts and unread marks."""

from itertools import pairwise, takewhile

from textual.binding import Binding
from textual.message import Message

from hookwell.render.text import printable
from hookwell_tui.groups.grouping import ALL, MAX_GROUPS, Node
from hookwell_tui.spans import Line, fit, width_of
from hookwell_tui.widgets.line_list import LineList
from hookwell_tui.widgets.lines import Position


class GroupTree(LineList):
    BINDINGS = [
        Binding("space", "fold", "Fold or unfold a group", show=False),
        Binding("enter", "screen.focus_pane(1)", "Go to its events", show=False),
    ]

    class Selected(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.selected = ALL
        self._all = self._shown = [ALL]
        self._parents: set[str] = set()
        self._folded: set[str] = set()
        self._seen: dict[str, int] | None = None
        self.counting = False
        """True until the counts for the current filter have loaded."""
        self.regroup("event")

    def regroup(self, mode: str) -> None:
        self.mode, self.border_title, self._seen = mode, f"By {mode}", None

    def start_counting(self) -> None:
        self.counting = True
        self.refresh()

    def show(self, nodes: list[Node], *, filtered: bool) -> None:
        if self._seen is None:  # Events that were already there don't count as unread.
            self._seen = {node.filter: node.total for node in nodes}
        elif filtered and all(node.filter != self.selected.filter for node in nodes):
            nodes = [*nodes, self.selected._replace(matching=0, failing=0)]
        elif nodes == self._all and not self.counting:
            return
        self._all, self.counting = nodes, False
        if self.mode == "resource":
            self.border_subtitle = "only the latest"
        else:
            self.border_subtitle = (
                f"only the first {MAX_GROUPS:,}" if len(nodes) >= MAX_GROUPS else ""
            )
        pairs = pairwise(nodes)
        self._parents = {node.filter for node, after in pairs if after.depth > node.depth}
        self._arrange()

    def _descendants(self, index: int) -> list[Node]:
        depth = self._all[index].depth
        return list(takewhile(lambda node: node.depth > depth, self._all[index + 1 :]))

    def _arrange(self) -> None:
        """A group with no match is left out, unless the selection is in it."""
        self._shown, hidden_below = [], None
        for index, node in enumerate(self._all):
            if hidden_below is not None and node.depth > hidden_below:
                continue
            hidden_below = node.depth if node.filter in self._folded else None
            if node.matching or not index or self._contains_selection(index):
                self._shown.append(node)
        filters = [node.filter for node in self._shown]
        kept = self.selected.filter in filters
        self.show_lines(len(filters), filters.index(self.selected.filter) if kept else 0)
        self.cursor_moved()

    def _contains_selection(self, index: int) -> bool:
        family = (self._all[index], *self._descendants(index))
        return any(node.filter == self.selected.filter for node in family)

    def cursor_moved(self) -> None:
        previous, self.selected = self.selected, self._shown[self.cursor]
        if self._seen is not None:
            below = self._descendants(self._all.index(self.selected))
            read = {node.filter: node.total for node in (self.selected, *below)}
            if not read.items() <= self._seen.items():
                self._seen |= read
                self.refresh()
        if self.selected.filter != previous.filter:
            self.post_message(self.Selected())

    def select_all(self) -> None:
        """Select "All events" without posting Selected, because the caller reloads the list."""
        self.selected = self._shown[0]
        self.move_to(0)

    @property
    def can_fold(self) -> bool:
        return self.selected.filter in self._parents

    def action_fold(self) -> None:
        self._folded ^= {self.selected.filter}
        self._arrange()

    def line_clicked(self, position: Position, *, double: bool) -> None:
        self.move_to(position.line)
        if double or position.column <= 2 * self.selected.depth + 1:
            self.action_fold()

    def line(self, index: int) -> Line:
        node = self._shown[index]
        unread = node.total > (self._seen or {}).get(node.filter, 0)
        failing = node.failing and not self.counting
        counts: Line = [(f" !{node.failing:,}", "warn")] if failing else []
        count = "…" if self.counting else f"{node.matching:,}"
        counts += [(f" {count:>2}", "accent" if unread else "dim")]
        counts += [("•" if unread else " ", "accent")]
        lead = "  " * node.depth
        if node.filter in self._parents and node.scope:
            lead += "▸ " if node.filter in self._folded else "▾ "
        elif node.scope:
            lead += "  " if self._parents else ""
        label = fit(printable(node.label), self.line_width - len(lead) - width_of(counts))
        return [(lead, "dim"), (label, node.tone or ("strong" if unread else "")), *counts]
