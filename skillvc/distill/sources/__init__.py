"""Learning from sources: each is mined and distilled in its own copy, and the bank takes the entries."""
