"""The record: a run's events and decisions, and the log of who changed what."""
