"""From experience and evidence to revisions."""
