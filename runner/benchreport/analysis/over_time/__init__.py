"""What happened within a test: its stalls, its steady state, and its checkpoint cycles."""
