"""Proposal commits, and what becomes of them."""
