"""Judging how a sender retries: from stored attempts, or from failures staged for it."""
