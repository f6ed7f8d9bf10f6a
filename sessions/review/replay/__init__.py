"""Trying a draft on recorded calls."""
