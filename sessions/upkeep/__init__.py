"""Work that goes on beside the runs: heartbeats, reaping, schedules, indexing, retention."""
