"""Verified behaviour rules from agent runs (XRepoSkill)."""
