"""One module for each `hookboard` command, with a `run` that takes its options."""
