"""A run's questions to people: opening them, answering them, and their history."""
