"""Turning what an agent produced into a score from 0 to 1."""
