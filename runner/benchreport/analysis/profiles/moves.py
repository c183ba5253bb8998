"""Time that only moved, because a function was renamed, split or inlined, must not pass for new time."""

import re
from collections.abc import Mapping

from benchreport.analysis.profiles.rows import Series

# A function that has less than this part of its time on one side is not there.
_ABSENT = 0.1
# Only so many of the largest changes are matched. The rest can't reach a table.
_CANDIDATES = 60
# The smaller of two changes ÷ the larger, for one to be the other's time: with like names, and without.
_BY_NAME, _BY_PLACE = 0.25, 0.6


def find_moves(series: Mapping[str, Series], callers: Mapping[str, str]) -> dict[str, str]:
    """For each name that is to be counted under another, that other. It is the newer name, where one is."""
    levels = {name: each.values.mean(axis=1).tolist() for name, each in series.items()}
    change = {name: after - before for name, (before, after) in levels.items()}
    largest = sorted(change, key=lambda name: (-abs(change[name]), name))[:_CANDIDATES]
    one_sided = {name for name in largest if min(levels[name]) < _ABSENT * max(levels[name])}
    moves: dict[str, str] = {}

    def row(name: str) -> str:
        return moves.get(name, name)

    def by_place(name: str, other: str) -> bool:
        inlined = row(callers.get(name, "")) == row(other)
        return inlined or (other in one_sided and row(callers.get(name, "")) == row(callers.get(other, "")))

    for related, least in ((_alike, _BY_NAME), (by_place, _BY_PLACE)):
        for name in (each for each in largest if each in one_sided):
            for other in largest:
                ours, theirs = row(name), row(other)
                small, large = sorted((change[ours], change[theirs]), key=abs)
                if ours != theirs and small * large < 0 and -small / large >= least and related(name, other):
                    kept, gone = sorted((ours, theirs), key=lambda each: -levels[each][1])
                    change[kept] += change[gone]
                    moves |= {each: kept for each in [gone, *moves] if row(each) == gone}
    return moves


def _alike(name: str, other: str) -> bool:
    """As are f and f_low, and f and Class::f. Sharing a module's prefix is not enough."""
    short, long = sorted(
        (re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", each) for each in (name, other)), key=len
    )
    # The words that they have in common, from the front or from the back.
    counts = range(len(short) + 1)
    shared = max(n for n in counts if short[:n] == long[:n] or short[::-1][:n] == long[::-1][:n])
    enough = shared == len(short) or shared >= max(3, len(short) - 1)
    return bool(shared) and enough and "[" not in (name[0], other[0])
