"""The main screen's keys. The footer, the help, the command palette and the docs come from here."""

from textual.binding import Binding

from hookwell_tui.detail.tabs import TABS


def _key(keys: str, action: str, label: str, meaning: str) -> Binding:
    return Binding(keys, action, label, tooltip=meaning)


GROUPS = {
    "Sending": [
        _key("r", "replay", "Replay", "Replay the event to your app, with a new signature"),
        _key("e", "edit", "Edit", "Edit the payload and send it"),
        _key("full_stop", "repeat", "Repeat", "Repeat the last replay"),
        _key("s", "send", "Send", "Send a sample or scenario"),
    ],
    "Receiver": [
        _key("a", "forwarding", "App", "Set the forward URL, or skip a waiting event"),
        _key("f", "faults", "Faults", "Fail on purpose, to see the sender retry"),
        _key("x", "faults_off", "Faults off", "Turn all faults off, and release stalled requests"),
        _key("S", "secret", "Secret", "Enter a signing secret"),
        _key("L", "learn", "Learn", "Work out how this event's sender signs its requests"),
    ],
    "Finding and comparing": [
        _key("slash", "filter", "Filter", "Filter the events, or search in the details"),
        _key("escape", "escape", "Clear", "Clear the filter, or go back"),
        _key("o", "related", "Related", "Show all events for the same resource"),
        _key(
            "equals_sign",
            "filter_by_value",
            "Filter by value",
            "Filter by the value under the cursor, or by the event's name",
        ),
        _key("b", "group_by", "Group by", "Choose how to group the events"),
        _key("m", "mark", "Mark", "Mark this event, to compare it with another"),
        _key("d", "diff", "Diff", "Compare with the marked event, or compare two attempts"),
    ],
    "Navigation": [
        *(
            _key(str(number), f"tab({name!r})", name, f"Show the {name} tab")
            for number, name in enumerate(TABS, 1)
        ),
        _key(
            "left_square_bracket",
            "previous_attempt",
            "Previous attempt",
            "Show the previous attempt",
        ),
        _key("right_square_bracket", "next_attempt", "Next attempt", "Show the next attempt"),
        _key("K", "event(-1)", "Previous event", "Select the previous event, from any pane"),
        _key("J", "event(1)", "Next event", "Select the next event, from any pane"),
        _key("left,h", "focus_pane(-1)", "Previous pane", "Go to the previous pane"),
        _key("right,l", "focus_pane(1)", "Next pane", "Go to the next pane"),
        _key("z", "zoom", "Zoom", "Zoom this pane to the whole screen, or back"),
    ],
    "Copying, saving and deleting": [
        _key("y", "copy", "Copy", "Copy the selection, the value under the cursor or the payload"),
        _key("Y", "copy_path", "Copy path", "Copy the path of the value under the cursor"),
        _key("c", "copy_curl", "Copy as curl", "Copy a curl command that sends this request"),
        _key("w", "save", "Save", "Save to a file: sample, raw body, NDJSON, HAR or curl"),
        _key("p", "pin", "Pin", "Pin or unpin. A pinned event is never deleted"),
        _key("D,delete", "delete", "Delete", "Delete this event, after asking"),
        _key("C", "clear", "Delete all", "Delete all listed events, after asking"),
    ],
    "General": [
        _key("t", "app.switch_theme", "Theme", "Switch between the dark and light themes"),
        _key("ctrl+p", "palette", "Commands", "Search all commands"),
        _key("question_mark", "help", "Help", "Show the keys, symbols and filter syntax"),
        _key("q", "app.quit", "Quit", "Quit"),
    ],
}
KEYS = [binding for group in GROUPS.values() for binding in group]
BY_ACTION = {binding.action: binding for binding in KEYS}
