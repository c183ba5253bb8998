"""Carries out a plan on hosts and records what happens."""
