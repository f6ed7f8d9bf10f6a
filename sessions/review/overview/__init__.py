"""The overview: what runs did in a period."""
