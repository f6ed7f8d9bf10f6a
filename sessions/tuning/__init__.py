"""Explaining decisions, and trying calls on drafts. Nothing here needs Django."""
