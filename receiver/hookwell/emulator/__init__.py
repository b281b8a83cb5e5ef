"""A local Epoch. docs/epoch.md separates what Epoch states from what is assumed here."""
