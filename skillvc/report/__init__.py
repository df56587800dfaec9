"""Read-only views over the records."""
