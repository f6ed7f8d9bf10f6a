"""Runs that nobody watches: schedules start them, and webhooks report on them."""
