"""How numbers are written, in sentences and tables alike."""

import math
from collections import defaultdict
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Literal

from benchreport.analysis.model import Cell, Group, Judged, Verdict

# As tables show a verdict. An interval that rules a loss out is an answer, whatever it leaves open of a gain.
Mark = Verdict | Literal["no-loss"]
SYMBOLS: Mapping[Mark, str] = defaultdict(str, {"better": "▲", "worse": "▼", "inconclusive": "?"})


def mark_of(result: Judged) -> Mark:
    no_loss = isinstance(result, Cell | Group) and result.no_loss
    return "no-loss" if no_loss and result.verdict == "inconclusive" else result.verdict


def format_ratio(ratio: float) -> str:
    """0.91, 12.3 or 0.0042: never so short that it reads as zero."""
    if ratio < 0.095:
        return f"{ratio:.2g}"
    return f"{ratio:.2f}" if ratio < 9.995 else format_value(ratio)


def format_interval(low: float, high: float) -> str:
    """Rounded outwards, with more decimals where two would hide which side of 1 an end is on."""
    places = 3 if high - low < 0.04 else 2
    while places < 6 and (0 < low - 1 < 10**-places or 0 < 1 - high < 10**-places):
        places += 1
    return f"{_interval_end(low, places, ROUND_FLOOR)}–{_interval_end(high, places, ROUND_CEILING)}"


def _interval_end(end: float, places: int, rounding: str) -> str:
    # Without the last bits, which would push an end that is already round to the next figure.
    exact = Decimal(f"{end:.9g}")
    if 0.1 <= end < 9.99:
        return str(exact.quantize(Decimal(10) ** -places, rounding))
    return format_ratio(float(Context(prec=2 if end < 0.1 else 3, rounding=rounding).plus(exact)))


def format_value(value: float) -> str:
    """A measured value, to at least three figures: 22,031 or 3.88."""
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e12:
        return f"{value:.3g}"
    places = max(0, 2 - math.floor(math.log10(abs(float(f"{value:.3g}")))))
    return f"{value:,.{places}f}"


def time_unit(microseconds: float) -> tuple[str, float]:
    """The unit that suits this time, and its size."""
    return ("s", 1e6) if microseconds >= 1e7 else ("ms", 1e3) if microseconds >= 1e3 else ("µs", 1)


def format_time(microseconds: float) -> str:
    """Its size, without a sign."""
    unit, size = time_unit(abs(microseconds))
    return f"{format_value(abs(microseconds) / size)} {unit}"


def format_percent(share: float) -> str:
    """0.22 is 22%. Below 3% a decimal is kept, since the tolerance lies there."""
    percent = abs(share) * 100
    return f"{percent:.1f}".removesuffix(".0") + "%" if percent < 2.95 else f"{percent:,.0f}%"


def format_tolerance(share: float) -> str:
    return f"{share * 100:g}%"


def format_percents(least: float, most: float) -> str:
    """A range, rounded outwards: 38–42%."""
    steps = 1000 if least < 0.0295 or (least > 0.95 and most < 1) else 100
    ends = math.floor(least * steps + 1e-9), math.ceil(most * steps - 1e-9)
    places = int(steps == 1000 and any(end % 10 for end in ends))
    return "–".join(f"{100 * end / steps:,.{places}f}" for end in ends) + "%"


def format_bound(share: float) -> str:
    """Rounded up, since it follows "at most"."""
    return format_percent(math.ceil(share * (steps := 1000 if share < 0.029 else 100) - 1e-9) / steps)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
