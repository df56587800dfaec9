"""The scorers that a suite may name. It imports nothing, so that `--help` stays quick."""

SCORERS = ("exact", "normalized", "contains", "f1", "numeric", "regex", "function-call", "command", "judge")
