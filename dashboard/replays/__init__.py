"""The Replay pages."""
