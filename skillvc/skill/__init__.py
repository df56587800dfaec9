"""Skill bundles and the files in them."""
