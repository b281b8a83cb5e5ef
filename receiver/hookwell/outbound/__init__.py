"""Sending: the one HTTP client, forwards, relays, replays and retries."""
