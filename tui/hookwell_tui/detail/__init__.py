"""The right pane: one event as a document of sections."""
