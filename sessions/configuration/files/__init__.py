"""Hooks and specs as YAML or JSON files. Nothing here needs Django."""
