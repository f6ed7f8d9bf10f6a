"""What makes a command dangerous, one module per topic."""
