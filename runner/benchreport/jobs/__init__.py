"""What `check`, `bisect` and `watch` ask for: the commits, tags, releases or settings to measure."""
