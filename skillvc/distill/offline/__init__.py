"""Distillation with no model: what recurs, how often, and where to look."""
