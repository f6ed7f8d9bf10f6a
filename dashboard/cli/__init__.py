"""The `hookboard` command."""
