"""Payloads as text: decoding, searching and editing them without changing a value."""
