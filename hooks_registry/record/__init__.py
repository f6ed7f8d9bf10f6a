"""What a session puts on record, and the transcript file that holds it."""
