"""SQLite: one batching writer, and readers in any process."""
