"""Settings, the environment, the data directory and its secrets."""
