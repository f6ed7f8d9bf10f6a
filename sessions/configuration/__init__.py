"""Stored hooks, specs, secrets and workspace roots, and their import and export."""
