"""The main screen's keys. The footer, the help and the command palette all come from here."""

from textual.binding import Binding

from hookwell_tui.detail.pane import SECTIONS


def _key(keys: str, action: str, label: str, meaning: str, *, shown: bool = False) -> Binding:
    return Binding(keys, action, label, show=shown, tooltip=meaning)


SEEING = [
    _key("slash", "filter", "Filter", "Filter as you type; in the details, search", shown=True),
    _key("escape", "escape", "Clear the filter", "Clear the filter, or go back"),
    _key("b", "regroup", "Group by", "Group by event, namespace, type, resource…", shown=True),
    _key("z", "zoom", "Zoom", "Give the details the whole screen"),
    *(
        _key(str(number), f"jump({name!r})", name, f"Go to the section: {name}")
        for number, name in enumerate(SECTIONS, 1)
    ),
    _key("left_square_bracket", "attempt(-1)", "Previous attempt", "Show the attempt before"),
    _key("right_square_bracket", "attempt(1)", "Next attempt", "Show the attempt after"),
    _key("m", "mark", "Mark", "Mark this event to compare another with"),
    _key("d", "diff", "Diff", "Compare with the marked event, or else between attempts"),
    _key("left,h", "focus_pane(-1)", "Pane to the left", "The pane to the left"),
    _key("right,l", "focus_pane(1)", "Pane to the right", "The pane to the right"),
]
DOING = [
    _key("f", "faults", "Faults", "Fail on purpose, to see the sender retry", shown=True),
    _key("x", "faults_off", "Faults off", "Turn all faults off, and release every stall"),
    _key("s", "send", "Send", "Send a sample", shown=True),
    _key("r", "replay", "Replay", "Replay to your app, signed afresh", shown=True),
    _key("S", "secret", "Secret", "Enter a signing secret"),
    _key("y", "copy", "Copy", "Copy the payload, or the value under the cursor", shown=True),
    _key("Y", "copy_path", "Copy path", "Copy the path of the value under the cursor"),
    _key("c", "copy_curl", "Copy as curl", "Copy a curl command that sends these bytes"),
    _key("w", "save", "Save", "Save to a file: sample, raw body, NDJSON, HAR or curl"),
    _key("p", "pin", "Pin", "Pin or unpin: a pinned event is never deleted"),
    _key("D,delete", "delete", "Delete", "Delete this event, after asking"),
    _key("C", "clear", "Clear", "Delete all listed events, after asking"),
]
GENERAL = [
    _key("t", "app.switch_theme", "Theme", "Switch between dark and light"),
    _key("ctrl+p", "app.command_palette", "Commands", "Search all commands"),
    _key("question_mark", "help", "Help", "Show the keys and the filter language", shown=True),
    _key("q", "app.quit", "Quit", "Quit", shown=True),
]
KEYS = [*SEEING, *DOING, *GENERAL]
