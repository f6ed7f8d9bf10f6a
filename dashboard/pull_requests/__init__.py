"""A run's pull request, and the follow-ups that come from a review."""
