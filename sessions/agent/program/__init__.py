"""A program's own SDK session, under a stored spec and recorded on the server."""
