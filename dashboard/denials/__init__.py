"""Groups of denials: the lists, one group, its review, and enforcing a hook."""
