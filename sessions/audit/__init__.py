"""The audit: a signed hash chain over decisions, approvals, pushes, sign-ins and changes."""
