"""The worker: its process, its loops, and one attempt from claim to ending."""
