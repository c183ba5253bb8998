"""The encoding of a file that a user wrote or saved."""

from charset_normalizer import from_bytes

# Offered every code page, the library takes Windows-1252 for one of its many lookalikes.
_EXPECTED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def encoding_of(content: bytes) -> str:
    """A codec that drops any byte-order mark. Decode with errors="replace": a damaged file fits none."""
    match = from_bytes(content, cp_isolation=_EXPECTED, preemptive_behaviour=False).best()
    return match.encoding if match and match.encoding != "utf_8" else "utf-8-sig"
