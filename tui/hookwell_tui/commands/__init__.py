"""The actions behind the keys, grouped by subject. `MainScreen` inherits them all."""
