"""A run's Changes and Files tabs."""
