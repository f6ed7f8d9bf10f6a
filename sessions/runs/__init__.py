"""What people do to runs: launch, follow up, cancel and approve, and who may."""
