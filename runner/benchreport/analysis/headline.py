"""Choosing what the tl;dr speaks of, the most important first."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from benchreport.analysis.arrival import find_arrival, find_recovery, release_order
from benchreport.analysis.caveats import find_caveats, find_missing, find_remarks
from benchreport.analysis.change import LARGE, beyond, changed, size
from benchreport.analysis.efficiency import find_evidence
from benchreport.analysis.findings import (
    Alike,
    Alone,
    Extremes,
    Factors,
    Finding,
    Memory,
    Noticed,
    Overview,
    Ranking,
    ReadsAfterWrites,
    Undecided,
    Unsettled,
)
from benchreport.analysis.memory import find_kills, find_memory
from benchreport.analysis.model import Analysis, Comparison
from benchreport.analysis.scaling import find_collapse
from benchreport.analysis.study import Study
from benchreport.results.grouping import grouped
from benchreport.results.model import AUTHOR

_MOST_OVERVIEWS = 3
_MOST_EXTREMES = 3

_Opening = Overview | Alike | Undecided | Ranking


def find_headline(study: Study, analysis: Analysis, unsettled: Unsettled | None) -> list[Finding]:
    told = [each for each in analysis.comparisons if each.overall.summary and not each.mirrors]
    first, second = ([each for each in told if each.rank == rank] for rank in (0, 1))
    # If the first base failed, the second is all there is.
    first, second = (first, second) if first else (second, [])

    releases = release_order(study.info.variants)
    newest = arrival = None
    if len(first) > 1 and releases and len({each.base for each in first}) == 1:
        candidate = max(first, key=lambda each: releases.index(each.variant))
        chain = releases[releases.index(candidate.base) : releases.index(candidate.variant) + 1]
        if len(chain) > 2:
            newest, arrival = candidate.variant, find_arrival(study, analysis, candidate, chain)

    overviews = list(_overviews(analysis, first, newest, _MOST_OVERVIEWS))
    recovery = None
    if newest and len(first) > _MOST_OVERVIEWS:
        # The extremes of many releases would be the newest's, mixed with faults that are long gone.
        ordered = sorted(first, key=lambda each: releases.index(each.variant))
        extremes = [each._replace(newest=newest) for each in _extremes(analysis, ordered[-1:])]
        recovery = find_recovery(analysis, [each for each in ordered if each.variant in chain])
    else:
        extremes = list(_extremes(analysis, first))
    spoken = [each.comparison for each in overviews if isinstance(each, Overview) and not each.brief]
    spoken += [each.comparisons[end] for each in overviews if isinstance(each, Ranking) for end in (0, -1)]
    collapse = find_collapse(analysis.curves, analysis.cells)
    lopsided = collapse is not None and collapse.widest is not None
    quiet = not any(changed(group, LARGE) for each in first for group in (each.overall, *each.headline))
    factors = sorted(
        (effect for effect in analysis.factors if len(effect.pairs) > 1),
        key=lambda effect: -abs(math.log(effect.summary.median)),
    )
    memory = find_memory(study, analysis, quiet)
    leads = memory is not None and memory.leads
    if memory and leads:
        overviews = [each for each in overviews if _adds_to(memory, each, analysis)]
    caveats = list(find_caveats(study, analysis))
    findings: list[Finding | None] = [
        find_kills(study),
        memory if leads else None,
        Alone(analysis.variants[0]) if len(analysis.variants) == 1 and analysis.values else None,
        collapse if lopsided and quiet else None,
        *overviews,
        *find_remarks(each for each in study.info.notices if each.kind == AUTHOR),
        *(each for each in caveats if isinstance(each, Noticed) and each.grave),
        find_missing(study, analysis),
        collapse if lopsided and not quiet else None,
        Factors(tuple(factors)) if factors else None,
        find_evidence(study, analysis, spoken, [cell for each in extremes for cell in each.cells]),
        arrival,
        *_overviews(analysis, second, newest, 1),
        *extremes,
        recovery,
        None if lopsided else collapse,
        None if leads else memory,
        ReadsAfterWrites(tuple(analysis.after_writes)) if analysis.after_writes else None,
        unsettled,
        *(each for each in caveats if not (isinstance(each, Noticed) and each.grave)),
    ]
    found = [finding for finding in findings if finding is not None]
    # Emulation can turn a loss of 3% into one of 75%, so nobody may read far without knowing of it.
    first_told = grouped((each for each in study.info.notices if each.told == "first"), lambda c: c.kind)
    return [*found[:1], *(r for same in first_told.values() for r in find_remarks(same)[:1]), *found[1:]]


def _overviews(
    analysis: Analysis, comparisons: Sequence[Comparison], newest: str | None, most: int
) -> Iterator[_Opening]:
    """Of releases, the newest is the news. Of many other variants, the best and the worst are."""
    news = [each for each in comparisons if each.variant == newest]
    others = [each for each in comparisons if each.variant != newest]
    others.sort(key=lambda each: -_largest_change(analysis, each))
    if len(comparisons) <= most or news:
        told = news + (others if len(comparisons) <= most else [])
        undecided = [each for each in comparisons if each in told and _undecided(analysis, each)]
        steady = [each for each in comparisons if each in told and _steady(analysis, each)]
        alike = steady if len(steady) > 1 and len({each.base for each in steady}) == 1 else []
        for each in told:
            if each is next((one for one in told if one in alike), None):
                yield Alike(tuple(alike))
            elif each not in undecided and each not in alike:
                brief = most == 1 or (bool(news) and each.variant != newest)
                yield Overview(each, _outlier(analysis, each), brief)
        for base in dict.fromkeys(each.base for each in undecided):
            yield Undecided(tuple(each for each in undecided if each.base == base))
    else:
        ranked = sorted(
            comparisons, key=lambda each: each.overall.ratio or 1, reverse=analysis.better == "higher"
        )
        yield Ranking(tuple(ranked))


def _largest_change(analysis: Analysis, comparison: Comparison) -> float:
    """Of its means; 0 if none has changed."""
    means = (comparison.overall, *comparison.headline)
    return max((size(group) for group in means if changed(group, analysis.tolerance)), default=0)


def _steady(analysis: Analysis, comparison: Comparison) -> bool:
    return (
        comparison.overall.verdict != "inconclusive"
        and not any(beyond(group, analysis.tolerance) for group in (comparison.overall, *comparison.headline))
        and not any(analysis.cells[i].verdict in ("better", "worse") for i in comparison.overall.cells)
    )


def _undecided(analysis: Analysis, comparison: Comparison) -> bool:
    means = (comparison.overall, *comparison.headline)
    return all(group.verdict == "inconclusive" for group in means) and not any(
        analysis.cells[index].verdict in ("better", "worse") for index in comparison.overall.cells
    )


def _adds_to(memory: Memory, finding: _Opening, analysis: Analysis) -> bool:
    """The memory finding gives each of its variants' overall speed, which may be all there is to say."""
    comparisons = (finding.comparison,) if isinstance(finding, Overview) else finding.comparisons
    more_to_say = len(analysis.tests) > 1 and not isinstance(finding, Undecided)
    return more_to_say or any(each not in memory.comparisons for each in comparisons)


def _outlier(analysis: Analysis, comparison: Comparison) -> int | None:
    """A test that lies far from the rest, for how close they lie together, and drags their mean."""
    cells = comparison.overall.cells
    if len(comparison.headline) > 1 or len(cells) < 4 or not changed(comparison.overall, analysis.tolerance):
        return None
    logs = {cell: math.log(analysis.cells[cell].ratio or 1) for cell in cells}
    middle = sum(logs.values()) / len(logs)
    outlier = max(logs, key=lambda cell: abs(logs[cell] - middle))
    rest = [log for cell, log in logs.items() if cell != outlier]
    others = sum(rest) / len(rest)
    stands_apart = abs(logs[outlier] - others) > 3 * (max(rest) - min(rest))
    drags = abs(middle - others) > max(analysis.tolerance, abs(others) / 2)
    return outlier if stands_apart and drags and changed(analysis.cells[outlier], LARGE) else None


def _extremes(analysis: Analysis, comparisons: Sequence[Comparison]) -> Iterator[Extremes]:
    # With one test there is nothing to add to what was said of the variants.
    if len(analysis.tests) == 1:
        return
    moved = [
        index for each in comparisons for index in each.overall.cells if changed(analysis.cells[index], LARGE)
    ]
    moved.sort(key=lambda index: -size(analysis.cells[index]))
    losses = [i for i in moved if ((analysis.cells[i].ratio or 1) < 1) == (analysis.better == "higher")]
    gains = [i for i in moved if ((analysis.cells[i].ratio or 1) < 1) != (analysis.better == "higher")]
    # Where no mean has changed, the overview has counted the tests already.
    counted = len(comparisons) == 1 and _largest_change(analysis, comparisons[0])
    among = len(comparisons[0].overall.cells) if counted else None
    sides: dict[Literal["better", "worse"], list[int]] = {"worse": losses, "better": gains}
    for direction, cells in sides.items():
        if named := _one_for_each_test(analysis, cells):
            yield Extremes(direction, named, len(cells), among, skips=list(named) != cells[: len(named)])


def _one_for_each_test(analysis: Analysis, cells: Sequence[int]) -> tuple[int, ...]:
    """So that one test at three thread counts does not fill the list."""
    largest: dict[str, int] = {}
    for index in cells:
        test = analysis.cells[index].test
        largest.setdefault(analysis.declared.test(test).twin or test, index)
    return tuple(cells if len(cells) <= _MOST_EXTREMES else list(largest.values())[:_MOST_EXTREMES])
