"""Hookwell: a local webhook receiver and inspector. For tests, see `hookwell.testing`."""
