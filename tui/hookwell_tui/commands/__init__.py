"""What the keys do, by subject. `Workbench` puts them together."""
