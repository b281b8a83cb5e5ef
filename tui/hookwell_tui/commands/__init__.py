"""What the keys do, by subject. `MainScreen` puts them together."""
