"""An installation as one file, which either database can read."""
