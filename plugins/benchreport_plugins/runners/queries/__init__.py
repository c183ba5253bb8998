"""The runner for a user's own SQL."""
