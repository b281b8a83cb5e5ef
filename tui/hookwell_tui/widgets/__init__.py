"""What the panes and the dialogs are built from."""
