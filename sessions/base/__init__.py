"""What every feature stands on: leases, periodic work, the task queue, time and encryption."""
