"""The tree of groups."""
