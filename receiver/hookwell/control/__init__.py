"""The control port: its messages, its server and its client."""
