"""Sending: the one HTTP client, retries, and the check of the user's endpoint."""
