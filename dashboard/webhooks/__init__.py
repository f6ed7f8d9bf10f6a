"""The Webhooks pages, for notifications to other systems."""
