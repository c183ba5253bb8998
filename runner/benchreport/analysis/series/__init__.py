"""Runs of one experiment, followed across releases. Each is reduced to an entry, and those are linked."""
