"""The records, and the sidecar branch that stores them."""
