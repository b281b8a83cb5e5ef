"""Each sender is a TOML definition, in `catalog/` or the settings. Only the schemes are code."""

DEFAULT_SENDER = "epoch"
"""Used when a command names no sender."""
UNKNOWN = "unknown"
"""The sender of any request that is not recognised."""
