"""What the kinds that run code share: `command`, `webhook` and `python`."""
