"""The ordered lists that a search goes through: commits, releases, or the settings between two variants."""
