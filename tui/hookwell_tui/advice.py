"""The receiver's messages suggest commands and flags. This points to the TUI's way to do each.

Only the names of commands and flags are matched, so a message can be reworded freely.
"""

import re

KEYS = {
    "`hookwell secret set": "S",
    "`hookwell learn": "L",
    "`hookwell forward --skip": "a",
    "`hookwell forward --drop": "a",
}
FIELDS = {
    "--verbatim": "the Verbatim option",
    "--to URL": "a URL in the To field",
    "--name": "Name",
}
_COMMAND_OR_FLAG = re.compile(r"`[^`]*`|--[a-z-]+(?: URL)?")


def with_keys(message: str) -> str:
    return _COMMAND_OR_FLAG.sub(_translate, message)


def _translate(found: re.Match[str]) -> str:
    for command, key in KEYS.items():
        if found[0].startswith(command):
            return f"{found[0]} (or press {key})"
    return FIELDS.get(found[0], found[0])
