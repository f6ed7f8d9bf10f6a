"""Explain, the test bench and the versions of a hook."""
