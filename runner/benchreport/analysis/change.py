"""Which results the headline may speak of as changes."""

import math
from typing import Protocol

from benchreport.analysis.model import Verdict

# A change worth explaining, and the least that is worth naming from one run of one test.
LARGE = 0.05


class Result(Protocol):
    @property
    def ratio(self) -> float | None: ...
    @property
    def verdict(self) -> Verdict: ...


def changed(result: Result, single_run_beyond: float) -> bool:
    """A single run proves nothing, but it is all there is, so its larger differences are still told."""
    if result.verdict == "single-run":
        return beyond(result, single_run_beyond)
    return result.verdict in ("better", "worse")


def beyond(result: Result, share: float) -> bool:
    """As measured, whatever the noise."""
    return abs((result.ratio or 1) - 1) > share + 1e-9


def size(result: Result) -> float:
    """Halving and doubling are equally large."""
    return abs(math.log(result.ratio or 1))
