"""Columns that hold no results: a clock, what is worked out from other columns, and labels."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, permutations

from benchreport_plugins.readers.tables.names import split_unit

Body = Sequence[Sequence[str]]

_CLOCK = re.compile(r"(elapsed )?(t|ts|time( ?stamp)?|sec(ond)?s?|elapsed|interval)( elapsed| s| sec)?")
_LONGEST_STEP = 60
_DERIVED = re.compile(
    r"%|\b(ratio|change|diff(erence)?|delta|speed ?up|slow ?down|gain|loss|improvement|regression|vs\.?"
    r"|relative|percent(age)?|pct|std ?dev|stdev|std ?err(or)?|cv|ci|[ptz] ?val(ue)?|significan(t|ce))\b"
    r"|^(δ|±|p|sd)$"
)
_NO_RESULT = re.compile(
    r"\b(notes?|comments?)\b|^(#|no\.?|id|date|rows|tables|table.size|total|mean|average|unnamed: \d+)$"
)
# No ratio or percentage is this large in every row.
_RESULT_SIZED = 200
STATISTIC = re.compile(r"mean|average|avg|median|min(imum)?|max(imum)?")
# What a header says where more is worse.
COST = re.compile(
    r"\b(lat(ency|encies)?|response|duration|elapsed|(run ?)?times?|[mµun]s(ecs?)?|(milli)?seconds"
    r"|rss|memory use|p(50|9\d+)|(lower|less|smaller) is better)\b"
)
# In a title, "time" may as well be a test's length.
COST_IN_TITLE = re.compile(r"\b(latenc(y|ies)|response time|(lower|less|smaller) is better)\b")
_REMARK = re.compile(
    r"\b(notes?|comments?|remarks?|date|time ?stamp|id|seed|file(name)?|log)\b|^(#|no\.?|unnamed.*)$"
)
_DATE = re.compile(r"(\d{1,4}[-/]\d\d?[-/]\d\d|\d\d?\.\d\d?\.\d{4}|\d\d?:\d\d).*")
_MOST_COMPARED = 12


def words(cell: str) -> str:
    return re.sub(r"[\s_-]+", " ", cell[:200].casefold())


def find_clock(names: Mapping[int, str], body: Body) -> int | None:
    """A column of times that rise in even steps, so that its rows are moments of one run."""
    for at, name in names.items():
        if _CLOCK.fullmatch(words(split_unit(name)[0])):
            times = list(dict.fromkeys(_seconds(row[at]) for row in body if at < len(row)))
            steps = [later - earlier for earlier, later in pairwise(times)][:5]
            if len(steps) > 1 and 0.09 < min(steps) <= max(steps) <= min(1.1 * min(steps), _LONGEST_STEP):
                return at
    return None


def _seconds(cell: str) -> float:
    if found := re.search(r"(\d\d?):(\d\d):(\d\d)", cell):
        return 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3])
    return _number(cell.removesuffix("s"))


def _number(cell: str) -> float:
    with suppress(ValueError):
        return float(cell.replace(",", ".").removesuffix("%").removesuffix("x"))
    return math.nan


def derived(names: Mapping[int, str], body: Body) -> Iterator[int]:
    """By its name, or because it is the ratio or the change of two columns to its left in every row."""
    numbers = {at: [_number(row[at]) if at < len(row) else math.nan for row in body] for at in names}
    for at, name in names.items():
        left = [other for other in names if other < at] if len(names) <= _MOST_COMPARED and body[1:] else []
        # A variant may be called "ci-build" or "50% writes".
        like_results = any(
            all(
                own > _RESULT_SIZED and 0.5 * own < it < 2 * own
                for own, it in zip(numbers[at], numbers[other], strict=True)
            )
            for other in names
            if not _DERIVED.search(words(names[other]))
        )
        named = _NO_RESULT.search(words(name)) or (_DERIVED.search(words(name)) and not like_results)
        if named or any(
            _follows(numbers[at], numbers[one], numbers[other]) for one, other in permutations(left, 2)
        ):
            yield at


def _follows(own: Sequence[float], ones: Sequence[float], others: Sequence[float]) -> bool:
    """Only where the two are far larger than it, so that no variant matches by chance."""
    rows = list(zip(own, ones, others, strict=True))
    if not all(min(one, other) > 3 * abs(value) for value, one, other in rows):
        return False
    forms = [(one / other, 100 * one / other, 100 * (one / other - 1), one - other) for _, one, other in rows]
    return any(
        all(abs(value - expected) <= slack for value, expected in zip(own, column, strict=True))
        for column, slack in zip(zip(*forms, strict=True), (0.0051, 0.51, 0.51, 0.011), strict=True)
    )


def is_label(name: str, cell: str) -> bool:
    """Whether a cell of a column that was left out could say what was measured."""
    return not (
        _REMARK.search(words(name))
        or _DATE.fullmatch(cell)
        or re.fullmatch(r"[-+]?([\d,]*\.|[\d.]*,)\d+(e.*)?%?|", cell)
    )
