"""The Approvals inbox and history, and the card that asks a question on any page."""
