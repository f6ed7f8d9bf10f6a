"""Turning untrusted text into safe HTML, and a run's events into its transcript."""
