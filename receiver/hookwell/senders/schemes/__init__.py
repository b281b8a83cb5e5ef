"""The signature schemes. A sender's definition chooses one and sets its details."""
