"""The API for sessions that people start themselves."""
