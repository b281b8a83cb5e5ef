"""Lines, units and escaping, for the CLI and the TUI."""
