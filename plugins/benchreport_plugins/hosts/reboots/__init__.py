"""Reboots another machine into a kernel and command line, once, and back."""
