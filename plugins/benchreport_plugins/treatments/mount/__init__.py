"""The mount treatment."""
