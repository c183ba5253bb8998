"""The build treatment."""
