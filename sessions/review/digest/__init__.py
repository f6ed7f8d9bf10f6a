"""Turning stored events into the search index and the overview's tallies, in the background."""
