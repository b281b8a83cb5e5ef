"""Styled lines as plain data: lists of (text, tone) pairs. A tone names a style in the theme.

No markup is parsed, so text from a sender can never be interpreted as formatting.
"""

import re
from collections.abc import Iterable

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.text import Text

from hookwell_tui.themes import Palette, tones

Span = tuple[str, str]
Line = list[Span]


def plain(line: Iterable[Span]) -> str:
    return "".join(text for text, _ in line)


def width_of(line: Iterable[Span]) -> int:
    return cell_len(plain(line))


def fit(text: str, width: int) -> str:
    """Pad or truncate the text to exactly this width."""
    if cell_len(text) <= width or width < 1:
        return set_cell_size(text, max(0, width))
    return set_cell_size(text, width - 1) + "…"


def cut(line: Iterable[Span], width: int) -> Line:
    """Truncate the line with an ellipsis if it is wider than this."""
    kept = list(line)
    if width_of(kept) <= max(0, width):
        return kept
    while len(kept) > 1 and width_of(kept[:-1]) >= width:
        kept.pop()
    text, tone = kept.pop()
    return [*kept, (fit(text + "…", width - width_of(kept)), tone)]


def pad(line: Iterable[Span], width: int) -> Line:
    """Pad or truncate the line to exactly this width."""
    kept = cut(line, width)
    return [*kept, (" " * (width - width_of(kept)), "")]


def wrap(lead: Line, text: str, tone: str, width: int) -> list[Line]:
    """Word-wrap `text` after the prefix `lead`, and indent later lines by the prefix's width."""
    indent = width_of(lead)
    room = max(8, width - indent)
    if cell_len(text) <= room:
        return [[*lead, (text, tone)]]
    pieces: list[str] = [""]
    for word in re.findall(r"\S+\s*|\s+", text):
        if cell_len(pieces[-1] + word.rstrip()) <= room:
            pieces[-1] += word
        elif cell_len(word) <= room:
            pieces.append(word)
        else:
            pieces[-1:] = chop_cells(pieces[-1] + word, room) or [""]
    margins = [lead, *[[(" " * indent, "")]] * (len(pieces) - 1)]
    return [[*margin, (piece, tone)] for margin, piece in zip(margins, pieces, strict=True)]


def highlight(line: Line, pattern: re.Pattern[str]) -> Line:
    marked = {n for found in pattern.finditer(plain(line)) for n in range(*found.span())}
    if not marked:
        return line
    characters = [(character, tone) for text, tone in line for character in text]
    return [(char, "match" if n in marked else tone) for n, (char, tone) in enumerate(characters)]


def as_text(lines: Iterable[Line], colours: Palette) -> Text:
    """Convert to Rich text, for Textual's own widgets."""
    styles = tones(colours)
    rows = (Text.assemble(*((text, styles[tone]) for text, tone in line)) for line in lines)
    return Text("\n").join(rows)
