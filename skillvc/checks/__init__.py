"""Format rules, references and history guards."""
