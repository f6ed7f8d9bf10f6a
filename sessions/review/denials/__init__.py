"""Folding denials into groups, and following what came after them."""
