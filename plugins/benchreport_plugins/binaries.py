"""What a program's file says of itself."""

import re

from benchreport.api import Shell

_SIGNATURES = r"GCC: \([^)]*\) [0-9][0-9.]*|clang version [0-9][0-9.]*"


def compiler_of(shell: Shell, binary: str) -> str | None:
    """Such as "gcc 12.2.0". None if the binary was stripped of its .comment section."""
    found = shell.script('grep -aoE "$1" -- "$2" | sort -u', _SIGNATURES, binary, timeout=300).splitlines()
    # The C library's start-up code carries an older gcc's name into every binary, even clang's.
    compilers = [
        (line.startswith("clang"), tuple(map(int, re.findall(r"\d+", line.split()[-1])))) for line in found
    ]
    if not compilers:
        return None
    is_clang, version = max(compilers)
    return f"{'clang' if is_clang else 'gcc'} {'.'.join(map(str, version))}"
