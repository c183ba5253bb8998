"""Splits a test's SQL into statements, and finds their parameters and what they do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from benchreport_plugins.runners.sql_text import Dialect

# Text in which a semicolon or a colon means nothing. A comment that starts /*! or /*+ is for the server.
_QUOTED = {
    "postgres": r"""(?<!\w)[Ee]'(?:[^'\\]|\\.|'')*+'|'[^']*+'|"[^"]*+"|/\*\+.*?\*/"""
    r"|(?<![\w$])\$(?P<tag>[^\W\d]\w*|)\$.*?\$(?P=tag)\$",
    "mysql": r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|/\*M?[!+].*?\*/""",
}
_COMMENT = {"postgres": r"--[^\n]*|/\*.*?\*/", "mysql": r"(?:--(?=\s|$)|#)[^\n]*|/\*.*?\*/"}
_OPENING = {"postgres": r"""['"]|/\*|(?<![\w$])\$(?:[^\W\d]\w*)?\$""", "mysql": r"""['"`]|/\*"""}
_TOKENS = {
    dialect: re.compile(
        rf"(?P<quoted>{_QUOTED[dialect]})|(?P<comment>{_COMMENT[dialect]})|(?P<open>{_OPENING[dialect]})"
        r"|(?<![\w:]):(?P<name>[^\W\d]\w*)|(?P<end>;)|\w+|\s+|.",
        re.DOTALL,
    )
    for dialect in _QUOTED
}
_BEGINS = re.compile(r"(begin|start transaction)\b")
_ENDS = re.compile(r"(commit|end|abort|rollback(?!( work| transaction)? to\b))\b")
_QUERIES = re.compile(r"[( ]*(select|with|values|table)\b")
_CHANGES = re.compile(r"(insert|update|delete|replace|merge)\b")
_HARMLESS = re.compile(r"(set|show)\b")
_WRITING_WORD = re.compile(r"\b(into|update|delete|for (key )?share|share mode|nextval|setval)\b")
_VOLATILE = re.compile(
    r"\b((gen_)?random\w*|rand|uuid\w*|now|sysdate|cur(date|time)|\w+_timestamp|version|connection_id|pg_\w+)"
    r" ?\(|\b(current_|localtime|utc_)(time|date|stamp)|\btablesample\b|@@",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    # The text before, between and after its parameters.
    parts: list[str]
    names: list[str]
    # In lower case, without what is quoted, and with single spaces.
    code: str

    @property
    def is_query(self) -> bool:
        return bool(_QUERIES.match(self.code))

    @property
    def can_be_prepared(self) -> bool:
        return self.is_query or bool(_CHANGES.match(self.code))

    @property
    def may_write(self) -> bool:
        if self.is_query:
            return bool(_WRITING_WORD.search(self.code))
        return not any(kind.match(self.code) for kind in (_BEGINS, _ENDS, _HARMLESS))


def is_volatile(sql: str) -> bool:
    """Whether it may give other values each time, or on each server."""
    return bool(_VOLATILE.search(sql))


def split(sql: str, dialect: Dialect) -> list[Statement]:
    """Raises ValueError, with the place, for SQL that can't be one event."""
    statements, is_open = list(_statements(sql, dialect)), False
    for each in statements:
        is_open = bool(_BEGINS.match(each.code)) or (is_open and not _ENDS.match(each.code))
    if is_open:
        raise ValueError("it begins a transaction and never ends it. Add COMMIT.")
    if not statements:
        raise ValueError("it has no statement. Add one.")
    return statements


def _statements(sql: str, dialect: Dialect) -> Iterator[Statement]:
    parts: list[list[str]] = [[]]
    names: list[str] = []
    code: list[str] = []
    for token in _TOKENS[dialect].finditer(f"{sql}\n;"):
        if token["open"]:
            line = sql.count("\n", 0, token.start()) + 1
            raise ValueError(f"the {token['open']} in line {line} is never closed. Close it.")
        if token["name"]:
            names.append(token["name"])
            parts.append([])
            code.append("?")
        elif token["end"]:
            if words := " ".join("".join(code).lower().split()):
                texts = ["".join(part) for part in parts]
                texts[0] = texts[0].lstrip()
                texts[-1] = texts[-1].rstrip()
                yield Statement(texts, names, words)
            parts, names, code = [[]], [], []
        else:
            parts[-1].append(" " if token["comment"] else token[0])
            code.append(" " if token["comment"] or token["quoted"] else token[0])
