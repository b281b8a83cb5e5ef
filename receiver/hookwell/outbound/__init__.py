"""Outgoing requests: the HTTP client, and forwarding, relaying, replaying and sending."""
