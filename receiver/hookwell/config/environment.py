"""The HOOKWELL_ variables of the process and of `.env`."""

import io
import os
from pathlib import Path

from hookwell.render.text import read_text
from hookwell.senders.keyring import Secret


def read_environment() -> dict[str, Secret]:
    """Any of them may be a secret, so all are treated as one. The process's own win."""
    variables: dict[str, str | None] = {}
    if (dotenv := Path(".env")).is_file():
        from dotenv import dotenv_values

        variables |= dotenv_values(stream=io.StringIO(read_text(dotenv)))
    variables |= {name: value for name, value in os.environ.items() if value}
    return {
        name.upper(): Secret(value)
        for name, value in variables.items()
        if name.upper().startswith("HOOKWELL_") and value and value.strip()
    }
