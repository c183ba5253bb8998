"""Readers: files that people already have, as measurements."""
