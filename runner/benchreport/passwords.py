"""What the name of a password holds, in a run's own logs and in imported ones alike."""

import re

# A regular expression, to be matched in any case.
SECRET_WORD = r"(?:passw(?:or)?d|passphrase|pass\b|pwd|secret|token|credentials?|(?:api|access).?key)"
# What is stored in place of something private.
STAND_IN = re.compile("<(private|password|account|user|host|address|path|home|site|cache|email|benchreport)>")
