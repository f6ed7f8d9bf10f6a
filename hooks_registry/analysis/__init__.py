"""What a call would do: the commands that it runs, the files and hosts that it reaches."""
