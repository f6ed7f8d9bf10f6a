"""The Overview page: what runs did in a period."""
