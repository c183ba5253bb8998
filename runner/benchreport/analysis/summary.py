"""Summary statistics of ratios."""

import math
from collections.abc import Sequence
from statistics import median

from benchreport.analysis.model import Summary


def summarise(ratios: Sequence[float]) -> Summary:
    size = len(ratios)
    mean = math.fsum(ratios) / size
    geomean = math.exp(math.fsum(map(math.log, ratios)) / size) if size > 1 else ratios[0]
    stddev = math.hypot(*(ratio - mean for ratio in ratios)) / math.sqrt(size - 1) if size > 1 else None
    return Summary(size, geomean, mean, median(ratios), min(ratios), max(ratios), stddev)
