"""Hooks written in the browser: reading their code, and running it with nothing in reach."""
