"""An experiment file as parsed TOML that can say where each key stands."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchreport.api.options import TypedFloat
from benchreport.decoding import encoding_of
from benchreport.errors import InputError
from benchreport.experiment.marks import KeyPath, Marks

_PART = r"""(?:[\w-]+|"[^"]*"|'[^']*')"""
_DOTTED = rf"{_PART}(?:\s*\.\s*{_PART})*"
_HEADER = re.compile(rf"\s*(\[\[?)\s*({_DOTTED})\s*\]")
_ASSIGNMENT = re.compile(rf"\s*({_DOTTED})\s*=")
_TYPOGRAPHIC_QUOTES = "\u201c\u201d\u2018\u2019"
_WIDE_SPACES = "\xa0\u202f\u3000"
_FENCED = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)
# Comments too, since an apostrophe in one starts no string.
_STRING_OR_SPACE = re.compile(
    r"""#[^\n]*|"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|""" f"[{_WIDE_SPACES}]",
    re.DOTALL,
)


@dataclass
class Document:
    label: str
    # Relative paths start here.
    folder: Path
    data: dict[str, Any]
    lines: dict[KeyPath, int] = field(default_factory=dict)
    overrides: dict[KeyPath, str] = field(default_factory=dict)
    # Those that are no longer in `data`.
    marks: Marks = field(default_factory=Marks)
    # Where the workload's relative paths start, if that is not `folder`.
    workload_folder: Path | None = None

    def has(self, path: KeyPath) -> bool:
        node: Any = self.data
        for part in path:
            try:
                node = node[part]
            except (LookupError, TypeError):
                return False
        return True

    def place(self, path: KeyPath) -> str:
        """Such as `benchreport.toml, line 12, variant 2: server.engine`."""
        key = ".".join(part for part in path if isinstance(part, str))
        for overridden, flag in self.overrides.items():
            if path and path[: len(overridden)] == overridden[: len(path)] and len(path) >= len(overridden):
                return f"--set {flag}"
        parts = [self.label]
        if line := self._line(path):
            parts.append(f"line {line}")
        if len(path) > 1 and path[0] == "variant" and isinstance(path[1], int):
            parts.append(f"variant {path[1] + 1}")
            key = key.removeprefix("variant").removeprefix(".")
        return ", ".join(parts) + (f": {key}" if key else "")

    def _line(self, path: KeyPath) -> int | None:
        return next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), None)


def parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=TypedFloat)


def split_key(dotted: str) -> list[str] | None:
    if not re.fullmatch(_DOTTED, dotted.strip()):
        return None
    return [part[1:-1] if part[0] in "\"'" else part for part in re.findall(_PART, dotted)]


def read_document(path: Path, label: str, folder: Path) -> Document:
    content = path.read_bytes()
    text = _as_typed(re.sub(r"\r+\n?", "\n", content.decode(encoding_of(content), errors="replace")))
    if "\0" in text:
        raise InputError(
            f"{label}: this is not text, or is UTF-16 with no byte-order mark. Save it as UTF-8."
        )
    lines = text.split("\n")
    try:
        data = parse_toml(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain(label, str(error), lines)) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{label}: a value is too long or too deeply nested to be an experiment's."
        ) from None
    return Document(label, folder, data, _index_lines(lines))


def _as_typed(text: str) -> str:
    """Without what a copy from a page brings along. Strings and line numbers stay as they are."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    return _STRING_OR_SPACE.sub(lambda found: " " if found[0] in _WIDE_SPACES else found[0], text)


def _explain(label: str, message: str, lines: Sequence[str]) -> str:
    found = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", message)
    number = int(found[1]) if found and found[1] else len(lines)
    problem = message[: found.start()] if found else message
    line = lines[min(number, len(lines)) - 1].strip()
    if any(quote in line for quote in _TYPOGRAPHIC_QUOTES):
        fix = 'Replace the curly quotes with straight ones (").'
    elif "overwrite" in problem or "twice" in problem:
        fix = "Give each key once, and start each variant with [[variant]]."
    elif "\\" in line:
        fix = "Put text with backslashes in single quotes."
    else:
        fix = "Write key = value, with text in quotes."
    return f"{label}, line {number}: not valid TOML ({problem}). {fix}"


def _index_lines(lines: Sequence[str]) -> dict[KeyPath, int]:
    """The first line of each key. tomllib keeps no positions, and a near miss only misplaces a message."""
    found: dict[KeyPath, int] = {}
    latest_item: dict[KeyPath, int] = {}
    table: KeyPath = ()
    for number, line in enumerate(lines, 1):
        if header := _HEADER.match(line):
            parts = split_key(header[2]) or []
            table = ()
            for position, part in enumerate(parts, 1):
                table += (part,)
                if header[1] == "[[" and position == len(parts):
                    latest_item[table] = latest_item.get(table, -1) + 1
                if table in latest_item:
                    table += (latest_item[table],)
            path = table
        elif assignment := _ASSIGNMENT.match(line):
            path = (*table, *(split_key(assignment[1]) or []))
        else:
            continue
        for length in range(1, len(path) + 1):
            found.setdefault(path[:length], number)
    return found
