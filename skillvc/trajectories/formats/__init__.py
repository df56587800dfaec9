"""One reader for each agent's log."""
