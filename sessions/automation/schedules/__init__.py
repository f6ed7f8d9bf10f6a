"""Schedules, which launch a spec at the times of a cron expression."""
