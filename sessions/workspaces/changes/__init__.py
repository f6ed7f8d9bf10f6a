"""What a run did to its workspace, measured against a starting point that it cannot reach."""
