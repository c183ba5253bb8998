"""Running sysbench and reading what it prints."""
