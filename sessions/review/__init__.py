"""Learning from the record: denials, replay, the test bench, search and the overview."""
