"""The agents that attempt tasks."""
