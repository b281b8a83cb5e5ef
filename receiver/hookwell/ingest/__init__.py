"""The delivery port: read, verify, commit, and only then answer."""
