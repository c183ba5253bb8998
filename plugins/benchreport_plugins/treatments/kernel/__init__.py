"""Another kernel or command line for a variant."""
