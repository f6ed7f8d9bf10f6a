"""Following a run from a terminal, through the API. Nothing here needs Django."""
