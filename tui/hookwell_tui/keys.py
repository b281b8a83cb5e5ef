"""The main screen's keys. The footer, the help, the command palette and the docs come from here."""

from textual.binding import Binding

from hookwell_tui.detail.tabs import TABS


def _key(keys: str, action: str, label: str, meaning: str) -> Binding:
    return Binding(keys, action, label, tooltip=meaning)


GROUPS = {
    "Sending": [
        _key("r", "replay", "Replay", "Replay to your app, signed afresh"),
        _key("e", "edit", "Edit", "Edit the payload and send it, beside your app's answer"),
        _key("full_stop", "repeat", "Repeat", "Repeat the last replay"),
        _key("s", "send", "Send", "Send a sample"),
    ],
    "The receiver": [
        _key("a", "your_app", "App", "Set the forward URL, or skip what blocks a queue"),
        _key("f", "faults", "Faults", "Fail on purpose, to see the sender retry"),
        _key("x", "faults_off", "Faults off", "Turn all faults off, and release every stall"),
        _key("S", "secret", "Secret", "Enter a signing secret"),
        _key(
            "L", "learn", "Learn", "Describe this event's sender, from the request and its secret"
        ),
    ],
    "Finding": [
        _key("slash", "filter", "Filter", "Filter as you type; in the details, search"),
        _key("escape", "escape", "Clear", "Clear the filter, or go back"),
        _key("o", "story", "Story", "Show this resource's story: all of its events"),
        _key("equals_sign", "same", "Same", "Filter on the value under the cursor, or the name"),
        _key("b", "regroup", "Group by", "Group by event, sender, namespace, type, resource…"),
        _key("m", "mark", "Mark", "Mark this event to compare another with"),
        _key("d", "diff", "Diff", "Compare with the marked event, or else between attempts"),
    ],
    "Seeing": [
        *(
            _key(str(number), f"tab({name!r})", name, f"Show the tab: {name}")
            for number, name in enumerate(TABS, 1)
        ),
        _key(
            "left_square_bracket", "previous_attempt", "Previous attempt", "Show the attempt before"
        ),
        _key("right_square_bracket", "next_attempt", "Next attempt", "Show the attempt after"),
        _key("K", "event(-1)", "Previous event", "Select the event before, from any pane"),
        _key("J", "event(1)", "Next event", "Select the event after, from any pane"),
        _key("left,h", "focus_pane(-1)", "Left", "The pane to the left"),
        _key("right,l", "focus_pane(1)", "Right", "The pane to the right"),
        _key("z", "zoom", "Zoom", "Give this pane the whole screen, or give it back"),
    ],
    "Keeping": [
        _key("y", "copy", "Copy", "Copy the selection, the value under the cursor or the payload"),
        _key("Y", "copy_path", "Copy path", "Copy the path of the value under the cursor"),
        _key("c", "copy_curl", "Copy as curl", "Copy a curl command that sends these bytes"),
        _key("w", "save", "Save", "Save to a file: sample, raw body, NDJSON, HAR or curl"),
        _key("p", "pin", "Pin", "Pin or unpin: a pinned event is never deleted"),
        _key("D,delete", "delete", "Delete", "Delete this event, after asking"),
        _key("C", "clear", "Delete all", "Delete all listed events, after asking"),
    ],
    "General": [
        _key("t", "app.switch_theme", "Theme", "Switch between dark and light"),
        _key("ctrl+p", "palette", "Commands", "Search all commands"),
        _key("question_mark", "help", "Help", "Show the keys and the filter language"),
        _key("q", "app.quit", "Quit", "Quit"),
    ],
}
KEYS = [binding for group in GROUPS.values() for binding in group]
BY_ACTION = {binding.action: binding for binding in KEYS}
