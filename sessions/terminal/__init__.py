"""The server's side of sessions that people start themselves, in a terminal or an SDK program."""
