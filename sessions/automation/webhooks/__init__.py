"""Notifications to other systems: an outbox, its two formats, and the senders."""
