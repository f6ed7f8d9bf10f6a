"""`hookboard claude`: a person's own Claude Code under a stored spec. Start at `session.py`."""
