"""Failing on purpose: plans, the rules that apply them, and templated answers."""
