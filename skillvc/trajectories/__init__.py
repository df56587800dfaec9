"""Readers for agent runs."""
