"""Whether a user's script keeps to the wall clock, as far as its flags and its text show."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchreport_plugins.runners.oltp.modules import code_of, required_by

_RATE = re.compile(r"--(tx[-_])?rate=\W*0*[1-9]")
# In Lua, through the FFI, or in SQL. A false alarm costs only the turns, which the user can ask for.
_CLOCK = re.compile(r"sleep|\bos\.(time|date)\b|gettime|\.(p?poll|select)\s*\(", re.IGNORECASE)


def has_rate(flags: Sequence[str]) -> bool:
    return any(map(_RATE.match, flags))


@cache
def follows_clock(script: Path) -> bool:
    return any(_CLOCK.search(code_of(path)) for path in (script, *required_by(script)))
