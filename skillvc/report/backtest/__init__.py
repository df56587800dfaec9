"""Replaying the past: what would have been proposed, and what the maintainers then did."""
