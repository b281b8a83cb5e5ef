"""Judging the user's own code."""
