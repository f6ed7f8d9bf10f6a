"""Hooks as people define them: the catalogue of kinds, the schemas, and storing versions."""
