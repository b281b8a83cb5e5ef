"""The details pane, which shows the selected event."""
