"""Carries out a plan: a strategy chooses a batch, a machine measures it, and the result goes on record."""
