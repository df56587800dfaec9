"""Model engines, their cache and their budget."""
