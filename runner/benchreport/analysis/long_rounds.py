"""Whether a test's long round bears its short ones out."""

import math
from collections.abc import Iterator

import numpy as np

from benchreport.analysis import Analysis, claims
from benchreport.analysis.grid import Floats, mean
from benchreport.analysis.model import LARGE
from benchreport.analysis.noise import critical_t
from benchreport.results.metrics import RATES, TURN_NOISE
from benchreport.results.model import Doubt, Run
from benchreport.results.ways import Key

# What a start adds to a ratio, however well a few rounds agree.
_LEAST_START_NOISE = 0.006
# The turns' own scatter is worth this many rounds in judging the noise.
_DF_OF_TURNS = 3
# Few, so that the host's slower swings count as noise.
_SLICES, _FEWEST_SLICES = 12, 6
# A stall is this many seconds at under this share of the rate that the test has in its best tenth.
_STALL_SECONDS, _STALLED = 0.25, 0.2
# In a slice or a stall. With fewer, a rate says only where an operation happened to end.
_FEWEST_OPERATIONS = 20


def find_doubts(analysis: Analysis) -> dict[Key, Doubt]:
    doubts: dict[Key, Doubt] = {}
    grid = analysis.study.grid
    for trial in analysis.run.info.trials:
        key = trial.test, trial.threads
        if not trial.long or key in doubts or trial.round not in grid.rounds or key not in grid.test_index:
            continue
        if doubt := next(_doubts(analysis, key, trial.round), None):
            doubts[key] = doubt
    return doubts


def _doubts(analysis: Analysis, key: Key, round_: int) -> Iterator[Doubt]:
    pairs = [(each.variant, each.base) for each in analysis.comparisons]
    # At a fixed rate, the progress is that of the arrivals.
    variants = [] if analysis.declared.test(key[0]).rate else analysis.variants
    curves = {name: curve for name in variants if (curve := _progress(analysis.run, name, key, round_))}
    least = max(LARGE, analysis.tolerance)
    if any(_moves(curves[a], curves[b], least) for a, b in pairs if a in curves and b in curves):
        yield "trend"
    if any(_stalls(*each) for each in curves.values()):
        yield "stall"
    if any(_differs(analysis, pair, key, round_) for pair in pairs):
        yield "differs"


def _progress(run: Run, variant: str, key: Key, round_: int) -> tuple[Floats, Floats] | None:
    """The moments of its own time, and the operations that were done by each."""
    place = (variant, *key, round_)
    if turns := next((each for each in run.turns if each[:4] == place), None):
        return np.cumsum([0, *turns.seconds]), np.cumsum([0, *turns.ops])
    rates = [each for each in run.timeline if each[:4] == place and each.metric in RATES]
    if not (rates := [each for each in rates if each.metric == rates[0].metric]):
        return None
    moments = np.array([0, *(each.second for each in rates)])
    return moments, np.cumsum([0, *(np.diff(moments) * [each.value for each in rates])])


def _in_slices(moments: Floats, done: Floats, count: int) -> Floats:
    return np.diff(np.interp(np.linspace(0, moments[-1], count + 1), moments, done))


def _stalls(moments: Floats, done: Floats) -> bool:
    slices = _in_slices(moments, done, max(int(moments[-1] / _STALL_SECONDS), 1))
    best = np.quantile(slices, 0.9)
    return bool(best >= _FEWEST_OPERATIONS and slices.min() < _STALLED * best)


def _moves(own: tuple[Floats, Floats], base: tuple[Floats, Floats], least: float) -> bool:
    """Whether their ratio has another level after some moment than before it."""
    most = min(min(len(moments) - 1, done[-1] / _FEWEST_OPERATIONS) for moments, done in (own, base))
    if (count := int(min(_SLICES, most))) < _FEWEST_SLICES:
        return False
    logs = np.log((_in_slices(*own, count) + 1) / (_in_slices(*base, count) + 1))
    # One slice alone may be a hiccup of the host's.
    for cut in range(2, count - 1):
        before, after = logs[:cut], logs[cut:]
        noise = math.sqrt((cut * before.var() + len(after) * after.var()) / (count - 2))
        margin = claims.TREND_ERRORS * noise * math.sqrt(1 / cut + 1 / len(after))
        if abs(after.mean() - before.mean()) > max(least, margin):
            return True
    return False


def _differs(analysis: Analysis, pair: tuple[str, str], key: Key, round_: int) -> bool:
    grid = analysis.study.grid
    sides = [grid.variant_index[name] for name in pair]
    row, column = grid.test_index[key], grid.rounds.index(round_)
    logs = grid.logs[sides[0]] - grid.logs[sides[1]]
    by_turns = np.nan_to_num(((grid.of(TURN_NOISE)[sides] / 100) ** 2).sum(axis=0))
    short = np.where(grid.by_trial("long") == 0, logs, np.nan)
    counts = (~np.isnan(short)).sum(axis=1)
    if counts[row] < 2:
        return False
    seen = mean((short - mean(short)[:, None]) ** 2) * counts / np.maximum(counts - 1, 1)
    in_short = mean(by_turns + 0 * short)
    by_starts = seen - in_short
    # Its own few rounds may agree by luck.
    by_start = max(by_starts[row], np.median(by_starts[counts > 1]), _LEAST_START_NOISE**2)
    variance = by_start + by_turns[row, column] + (by_start + in_short[row]) / counts[row]
    df = counts[row] - 1 + _DF_OF_TURNS * by_turns[row].any()
    margin = critical_t(df, claims.LONG_ROUND) * math.sqrt(variance)
    return bool(abs(logs[row, column] - mean(short[row])) > max(margin, analysis.tolerance))
