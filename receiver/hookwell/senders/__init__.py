"""Senders are data, in `catalog/` or the user's settings. Only their schemes are code."""

DEFAULT_SENDER = "epoch"
"""Whom a command means when it names no sender."""
UNKNOWN = "unknown"
"""The sender of whatever no other claims."""
