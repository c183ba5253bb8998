"""The pgbench runner."""
