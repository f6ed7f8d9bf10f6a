"""The Denials pages."""
