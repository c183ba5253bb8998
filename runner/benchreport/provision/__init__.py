"""Setting up this machine: a new site, Hugo and system packages."""
