"""A run's files: where they come from, what the agent changed, and pushing that."""
