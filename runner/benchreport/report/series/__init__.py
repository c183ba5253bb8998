"""Series pages: one experiment, followed across releases."""
