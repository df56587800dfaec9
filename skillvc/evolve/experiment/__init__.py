"""Comparing methods: a grid of evolutions from one file, written up as tables."""
