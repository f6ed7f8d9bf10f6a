"""Which files a call reaches, and the lists of paths that hooks match them against."""
