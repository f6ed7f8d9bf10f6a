"""Hooks and specs as code: writing them out, and saying what an import would do."""
