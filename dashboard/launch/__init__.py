"""The Launch page, and the tour."""
