"""What looks like a password, in a run's own logs and in imported ones alike."""

import re

# But not a bypass, nor an encoder's --pass=2.
SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|(?<!by)pass\b(?!=\d\b)|pwd|secret|token|credentials?|(?:api|access).?key)"
)
_GIVEN = re.compile(
    rf"""({SECRET_WORD}\w{{0,20}}=|--[\w-]{{0,40}}password +(?!-))(?:'([^']*)'|"([^"]*)"|(\S*[^\s'"]))"""
    r"|(://[^\s:/@]{0,100}:)(\S{1,200})(?=@)",
    re.IGNORECASE,
)


def names_secret(name: str) -> bool:
    """Whether an option or a variable of this name may hold one."""
    return re.search(SECRET_WORD, name, re.IGNORECASE) is not None


def without_passwords(text: str) -> str:
    """With <password> for each that is given to an option or a variable, or in a URL."""
    return _GIVEN.sub(lambda found: f"{found[1] or found[5]}<password>", text)


def passwords_in(text: str) -> list[str]:
    return ["".join(filter(None, found.group(2, 3, 4, 6))) for found in _GIVEN.finditer(text)]
