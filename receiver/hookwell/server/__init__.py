"""Putting a receiver together, and running it."""
