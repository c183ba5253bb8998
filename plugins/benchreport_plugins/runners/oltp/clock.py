"""Whether a user's script keeps to the wall clock, as far as its flags and its text show."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

_RATE = re.compile(r"--(tx[-_])?rate=\W*0*[1-9]")
# In Lua, through the FFI, or in SQL. A false alarm costs only the turns, which the user can ask for.
_CLOCK = re.compile(r"sleep|\bos\.(time|date)\b|gettime|\.(p?poll|select)\s*\(", re.IGNORECASE)
_COMMENT = re.compile(r"^\s*--(?!\[=*\[).*", re.MULTILINE)


def has_rate(flags: Sequence[str]) -> bool:
    return any(map(_RATE.match, flags))


@cache
def follows_clock(script: Path) -> bool:
    """The files beside it count if it names them."""
    unread, texts = set(script.parent.glob("*.lua")) - {script}, [_code(script)]
    for text in texts:
        named = {path for path in unread if re.search(rf"[\"'/]{re.escape(path.stem)}(\.lua)?[\"']", text)}
        unread -= named
        texts += map(_code, named)
    return any(map(_CLOCK.search, texts))


def _code(path: Path) -> str:
    return _COMMENT.sub("", path.read_text("utf-8", errors="replace"))
