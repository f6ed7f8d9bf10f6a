"""The client's side of a session that runs on a person's machine and is recorded on a server."""
