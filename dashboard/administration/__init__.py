"""The Settings pages: secrets, workspace roots, workers and disk use."""
