"""The Lua files that a user's script loads, as far as its text shows."""

import re
from pathlib import Path

_COMMENT = re.compile(r"^\s*--(?!\[=*\[).*", re.MULTILINE)


def required_by(script: Path) -> list[Path]:
    """The files beside it that it names, and those that they name."""
    unread, found = sorted(set(script.parent.glob("*.lua")) - {script}), [script]
    for text in map(code_of, found):
        named = [path for path in unread if re.search(rf"[\"'/]{re.escape(path.stem)}(\.lua)?[\"']", text)]
        unread = [path for path in unread if path not in named]
        found += named
    return found[1:]


def code_of(path: Path) -> str:
    return _COMMENT.sub("", path.read_text("utf-8", errors="replace"))
