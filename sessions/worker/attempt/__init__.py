"""One attempt on a worker, from its claim to its ending."""
