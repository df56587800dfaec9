"""Suites, agents, scorers and the gate."""
