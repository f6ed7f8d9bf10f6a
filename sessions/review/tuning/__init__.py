"""Explaining decisions, and trying calls on drafts."""
