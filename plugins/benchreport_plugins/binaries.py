"""What a program's file says of itself."""

import re

from benchreport.api import Shell

# Of those in one binary, the last here compiled it. The others come with start-up code and libraries.
_SIGNATURES = {
    "gcc": r"GCC: \([^)]*\) ",
    "clang": "clang version ",
    "rustc": "rustc version ",
    "go": "Go buildinf:.{19}go",
}


def compiler_of(shell: Shell, binary: str) -> str | None:
    """Such as "gcc 12.2.0". None if the binary was stripped of its .comment section."""
    pattern = f"({'|'.join(_SIGNATURES.values())})[0-9][0-9.]*"
    found = shell.script('grep -aoE "$1" -- "$2" | sort -u', pattern, binary, timeout=300)
    for family, signature in reversed(_SIGNATURES.items()):
        if versions := re.findall(rf"{signature}(\d+(?:\.\d+)*)", found):
            return f"{family} {max(versions, key=lambda version: [*map(int, version.split('.'))])}"
    return None
