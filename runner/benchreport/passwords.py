"""What the name of a password holds, in a run's own logs and in imported ones alike."""

# A regular expression, to be matched in any case.
SECRET_WORD = r"(?:passw(?:or)?d|passphrase|pass\b|pwd|secret|token|credentials?|(?:api|access).?key)"
