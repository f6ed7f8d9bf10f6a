"""Importing and exporting hooks and specs."""
