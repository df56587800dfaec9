"""Commits into update events."""
