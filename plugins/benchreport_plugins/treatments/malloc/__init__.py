"""The malloc treatment."""
