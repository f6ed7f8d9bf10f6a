"""Pushing a run's reviewed changes to a branch."""
