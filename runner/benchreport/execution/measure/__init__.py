"""Measuring a batch: its variants come up, and each test is one trial under a schedule, with instruments."""
