"""Errors, ids, text, settings and redaction."""
