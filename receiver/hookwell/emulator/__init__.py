"""A local stand-in for Epoch's webhook API."""

EPOCH = "epoch"
