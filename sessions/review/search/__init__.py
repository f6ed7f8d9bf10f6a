"""The full-text index of transcripts. It is an app of its own to hold hand-written SQL."""
