"""Run benchmarks and publish the comparison as a post."""

__version__ = "0.1.0"
