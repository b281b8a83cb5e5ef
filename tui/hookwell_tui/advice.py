"""The receiver's advice names commands and flags. Here, keys do the same."""

import re

_IN_THE_TUI = {
    r"--verbatim sends": "ticking Verbatim in Replay sends",
    r"`hookwell forward --skip` moves on": "press a to skip this one",
    r"run `hookwell forward --drop`": "press a to drop them",
    r"run `hookwell secret set( --sender \S+)?` with": "press S and paste",
    r"run `hookwell secret set( --sender \S+)?`": "press S",
    r"`hookwell learn[^`]*`": "L",
    r"use another --name": "use another name",
    r"Add --to URL": "Give a URL under To",
    r" See `hookwell list`\.": "",
}


def with_keys(message: str) -> str:
    for command, keys in _IN_THE_TUI.items():
        message = re.sub(command, keys, message)
    return message
