"""The installation's keys, and keeping secrets out of rows and logs."""
