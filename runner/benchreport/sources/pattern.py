"""Path patterns such as {variant}/{test}.{threads}.log."""

import re

from benchreport.errors import InputError, suggest

PACKED_ENDINGS = (".gz", ".bz2", ".xz", ".zst")
PACKED = f"(?:{'|'.join(map(re.escape, PACKED_ENDINGS))})?"
FIELD = re.compile(r"\{([^{}/]*)\}")
_FIELDS = {"variant": "[^/]+", "test": "[^/]+", "threads": "[0-9]{1,9}", "round": "[0-9]{1,9}"}
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "?": "[^/]"}


class PathPattern:
    """It matches the end of a path, with or without .gz."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields: list[str] = []
        pieces = re.split(r"(\{[^{}/]*\}|\*\*/|\*|\?)", re.sub(r"^(\.{0,2}/)+", "", text))
        self._regex = re.compile(f"(?:^|/){''.join(map(self._piece, pieces))}{PACKED}$")
        if not self.fields:
            raise InputError(f'The pattern "{text}" has no field. Write one as in {{variant}}/{{test}}.log.')

    def _piece(self, piece: str) -> str:
        if not (found := FIELD.fullmatch(piece)):
            return _WILDCARDS.get(piece, re.escape(piece))
        name = found[1].casefold()
        if name not in _FIELDS:
            raise InputError(
                f'The pattern "{self.text}" has an unknown field {piece}. {suggest(name, _FIELDS)}'
            )
        if name in self.fields:
            return f"(?P={name})"
        self.fields.append(name)
        # Lazy, so that in {test}.{threads}.* the count is the first number that stands alone.
        lazy = "?" if name == "test" and "{threads}" in self.text else ""
        return f"(?P<{name}>{_FIELDS[name]}{lazy})"

    def match(self, path: str) -> dict[str, str] | None:
        found = self._regex.search(path)
        return found.groupdict() if found else None
