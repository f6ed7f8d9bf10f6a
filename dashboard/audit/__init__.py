"""The audit's page and download."""
