"""The Textual TUI. It reads SQLite, and sends commands to the control port."""
