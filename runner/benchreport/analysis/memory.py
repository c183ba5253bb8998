"""Each variant's peak memory, whether it differs from its base's, and who was killed for lack of it."""

import math
from collections.abc import Sequence

import numpy as np

from benchreport.analysis.change import changed, size
from benchreport.analysis.findings import Kill, Memory, OutOfMemory
from benchreport.analysis.grid import Flags, Floats, logarithm, mean
from benchreport.analysis.intervals import Question, answer_together
from benchreport.analysis.model import Analysis, Comparison, Footprint
from benchreport.analysis.noise import Contrast
from benchreport.analysis.study import Study

MEMORY_TOLERANCE = 0.1
_RSS = "peak_rss_mib"
# Memory's part of a post's chance of a false claim: where allocators are compared, and elsewhere.
_SHARE_AS_SUBJECT = 0.5
_SHARE = 0.05
# A small program's RSS differs by a library or two.
_FEWEST_MIB = 16
_DRAMATIC = math.log(1.5)


def memory_share(study: Study) -> float:
    if not study.grid.has(_RSS) or study.grid.metric == _RSS:
        return 0
    return _SHARE_AS_SUBJECT if _allocators_vary(study) else _SHARE


def _allocators_vary(study: Study) -> bool:
    factors = (name for name, factor in study.info.declared.factors.items() if factor.memory)
    return any(len({variant.factors.get(name) for variant in study.info.variants}) > 1 for name in factors)


def _killed(study: Study) -> list[str]:
    names = {failure.variant for failure in study.info.failures if failure.kind == "memory"}
    return [variant for variant in study.grid.variants if variant in names]


def _peaks(study: Study, metric: str) -> tuple[Floats, Flags]:
    """The log of each variant's peak in each of its fullest rounds, and the tests that it has."""
    logs = logarithm(study.grid.of(metric))
    present = ~np.isnan(logs)
    counts = present.sum(axis=1)
    # A round that was cut short may have missed the hungriest test.
    fullest = (counts > 0) & (counts == counts.max(axis=1, keepdims=True))
    peaks = np.where(fullest, np.where(present, logs, -np.inf).max(axis=1), np.nan)
    return peaks, np.asarray(present.any(axis=2))


def find_footprints(study: Study, comparisons: Sequence[Comparison], alpha: float) -> list[Footprint]:
    """With no `alpha` to spend, nothing is compared."""
    grid, index = study.grid, study.grid.variant_index
    if not grid.has(_RSS) or not grid.tests:
        return []
    peaks, tests = _peaks(study, _RSS)
    virtual = np.exp(mean(_peaks(study, "peak_vsz_mib")[0])).tolist()
    footprints = {
        variant.name: Footprint(
            variant.name,
            math.exp(mean(logs)),
            math.exp(np.nanmin(logs)),
            math.exp(np.nanmax(logs)),
            None if math.isnan(vsz) else vsz,
            variant.cache_mib,
        )
        for variant, logs, vsz in zip(study.info.variants, peaks, virtual, strict=True)
        if not np.isnan(logs).all()
    }
    # The rounds that a killed variant survived are its smallest.
    whole = footprints.keys() - _killed(study)
    questions = {
        (each.variant, each.base): Question(
            Contrast.between(grid, each.variant, each.base, peaks[:, None]), 1
        )
        for each in (comparisons if alpha else ())
        if not each.rank
        and {each.variant, each.base} <= whole
        and (tests[index[each.variant]] == tests[index[each.base]]).all()
    }
    answer_together(list(questions.values()), alpha)
    for (variant, base), question in questions.items():
        low, high, verdict = question[0,].judge("lower", MEMORY_TOLERANCE)
        footprints[variant] = footprints[variant]._replace(
            base=base, ratio=question[0,].ratio, low=low, high=high, verdict=verdict
        )
    return list(footprints.values())


def find_memory(study: Study, analysis: Analysis, quiet: bool) -> Memory | None:
    """`quiet`: the compared metric has no large change. Of several slices, the most changed is told."""
    by_name = {each.variant: each for each in analysis.footprints}
    compared = sorted((each for each in analysis.footprints if each.base), key=size, reverse=True)
    moved = [
        each
        for each in compared
        if changed(each, MEMORY_TOLERANCE) and abs(each.rss - by_name[each.base or ""].rss) >= _FEWEST_MIB
    ]
    killed = _killed(study)
    subject = bool(memory_share(study)) and (_allocators_vary(study) or bool(killed))
    if not compared:
        survivors = tuple(each for each in analysis.footprints if each.variant not in killed)
        return Memory(None, survivors, (), leads=bool(killed)) if subject and survivors else None
    if not moved and not subject:
        return None
    largest = (moved or compared)[0]
    others = tuple(each for each in (compared if subject else moved) if each.base == largest.base)
    comparisons = tuple(
        each
        for each in analysis.comparisons
        if each.base == largest.base and each.overall.summary and each.variant in {o.variant for o in others}
    )
    # Between allocators a large difference is the news even if the noise leaves it open.
    dramatic = size(largest) > _DRAMATIC
    leads = (dramatic or (quiet and bool(moved))) if subject else (dramatic and quiet)
    # Elsewhere memory is a side remark, and the speeds have been told.
    return Memory(by_name[largest.base or ""], others, comparisons if subject or leads else (), leads)


def find_kills(study: Study) -> OutOfMemory | None:
    kills = []
    for variant in _killed(study):
        failures = [each for each in study.info.failures if (each.variant, each.kind) == (variant, "memory")]
        kills.append(
            Kill(
                variant,
                tuple(dict.fromkeys(each.test for each in failures if each.test)),
                len({each.round for each in failures if each.round}),
                nothing=bool(np.isnan(study.grid.typical[study.grid.variant_index[variant]]).all()),
            )
        )
    return OutOfMemory(tuple(kills), study.info.rounds) if kills else None
