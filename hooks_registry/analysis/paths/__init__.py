"""Which files a call reaches, and the lists of paths that hooks hold them against."""
