"""The Runs page and the run page."""
