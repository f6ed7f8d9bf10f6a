"""The Search page, and finding inside a run."""
