"""The Schedules pages."""
