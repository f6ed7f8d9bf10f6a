"""The baseline: what holds for every run of the installation."""
