"""The ways of signing. Each is written once, and a sender's definition sets its details."""
