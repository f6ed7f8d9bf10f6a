"""Daily sums of what runs did, and reading them back."""
