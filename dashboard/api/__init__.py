"""The HTTP API: a module for each resource, a few lines around the services that pages use too."""
