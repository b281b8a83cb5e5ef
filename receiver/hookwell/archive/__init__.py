"""Exports. Each format is a generator of bytes, so that any size fits in constant memory."""
