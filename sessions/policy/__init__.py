"""Who may launch or steer a run, how often and at what cost."""
