"""The edge towards the SDK: its wire format, its callbacks and the built-ins as plain hooks."""
