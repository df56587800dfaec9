"""Distillation with a model: semantic events, then patterns, skill insights and domain insights."""
