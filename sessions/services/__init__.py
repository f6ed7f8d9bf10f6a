"""What pages, API routes and commands call. Each raises `HookboardError` for people to read."""
