"""What names say of order: which of them is the earliest, and which only count repetitions."""

import re
from collections.abc import Sequence

_EARLIER = {"before", "old", "older", "base", "baseline", "previous", "prev", "original", "orig", "control"}
_EARLIER |= {"unpatched", "vanilla", "stock", "main", "master", "reference", "from"}
_LATER = {"after", "new", "newer", "patched", "patch", "candidate", "current", "head", "pr", "next", "to"}
_COUNTING = r"run|round|iter(?:ation)?|trial|rep(?:eat|etition)?|attempt|pass|try|day|sample"
_COUNTER = re.compile(
    rf"(?<![a-z])(?:{_COUNTING})[ _.#-]*\d+(?: (?:of|/) ?\d+)?"
    r"|\d{4}[-_]?\d\d[-_]?\d\d(?:[T_ -]?\d\d[-:]?\d\d(?:[-:]?\d\d)?)?"
    r"|\d\d:\d\d(?::\d\d)?",
    re.IGNORECASE,
)


def without_counters(name: str) -> str:
    """What is left of "Run 3" or of a date is the same in every repetition."""
    return _COUNTER.sub("", name).strip(" _.:#()-")


def natural(name: str) -> list[tuple[str, int]]:
    """8.0.9 comes before 8.0.10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]{0,18})", name)]


def age(name: str) -> int:
    """-1 if a word of it says "before", 1 if one says "after", and else 0."""
    words = set(re.findall(r"[a-z]+", name.casefold()))
    return bool(words & _LATER) - bool(words & _EARLIER)


def first_by_words(names: Sequence[str]) -> str | None:
    ages = sorted(map(age, names))
    return min(names, key=age) if len(ages) > 1 and ages[0] < min(ages[1], 1) else None


def first_by_version(names: Sequence[str]) -> str | None:
    """If they differ only in their numbers. 8.0 is like 8.0.30."""
    shapes = {re.sub(r"\d+(\.\d+)*", "0", name) for name in names}
    return min(names, key=natural) if len(names) > 1 and len(shapes) == 1 else None
