"""The effect of each factor, from pairs of variants that differ in nothing else."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from benchreport.analysis import claims
from benchreport.analysis.intervals import Estimate, Question, answer_together
from benchreport.analysis.model import LARGE, Comparison, Summary, Verdict, summarise
from benchreport.analysis.noise import Contrast
from benchreport.analysis.study import Study
from benchreport.results.csv_format import factor_names
from benchreport.results.grouping import grouped
from benchreport.results.model import VariantRecord

_DEEPEST = 2


class FactorPair(NamedTuple):
    """Two variants that differ in one factor alone, and their ratio over the tests they share."""

    variant: str
    versus: str
    ratio: float


class Dependence(NamedTuple):
    """A factor's median effect among the pairs that have these levels of other factors."""

    levels: dict[str, str]
    pairs: int
    median: float


class FactorEffect(NamedTuple):
    factor: str
    level: str
    versus: str
    pairs: tuple[FactorPair, ...]
    summary: Summary  # of the pairs' ratios
    low: float | None  # the interval and the verdict are those of summary.geomean
    high: float | None
    verdict: Verdict
    depends: tuple[Dependence, ...] = ()  # empty where the pairs agree

    @property
    def ratio(self) -> float:
        return self.summary.geomean


def contrast_factors(study: Study, base: str, within: Sequence[str]) -> list["FactorContrast"]:
    variants = study.info.variants
    base_levels = next(variant.factors for variant in variants if variant.name == base)
    contrasts = []
    for factor in factor_names(variants):
        if factor in within:
            continue
        levels = list(dict.fromkeys(each.factors[factor] for each in variants if factor in each.factors))
        versus = base_levels.get(factor, levels[0])
        for level in (level for level in levels if level != versus):
            matched = [pair for pair in _matched(variants, factor, level, versus) if study.comparable(*pair)]
            if matched:
                contrasts.append(FactorContrast(study, factor, level, versus, matched))
    return contrasts


def _matched(
    variants: Sequence[VariantRecord], factor: str, level: str, versus: str
) -> Iterator[tuple[str, str]]:
    candidates = (each for each in variants if each.factors.get(factor) in (level, versus))
    for members in grouped(
        candidates, lambda each: frozenset((each.factors | {factor: ""}).items())
    ).values():
        # More than two with the same factors differ in something else, which may be the release.
        releases = grouped(members, lambda each: (each.facts.get("engine"), each.facts.get("version")))
        for twins in releases.values() if len(members) > 2 else [members]:
            if Counter(twin.factors[factor] for twin in twins) == {level: 1, versus: 1}:
                names = {twin.factors[factor]: twin.name for twin in twins}
                yield names[level], names[versus]


class FactorContrast:
    """One level of a factor against its reference level."""

    def __init__(
        self, study: Study, factor: str, level: str, versus: str, matched: Sequence[tuple[str, str]]
    ) -> None:
        self._study, self._names = study, (factor, level, versus)
        self._levels = {variant.name: variant.factors for variant in study.info.variants}
        self._contrasts = {}
        for variant, other in matched:
            contrast, rows = study.contrast(variant, other), study.comparable(variant, other)
            ratio = math.exp(contrast.estimates[rows].mean())
            self._contrasts[FactorPair(variant, other, ratio)] = contrast.only(rows)
        self.pairs = tuple(self._contrasts)

    def ask(self, weight: float, pairs: Sequence[FactorPair] = ()) -> Question:
        contrast = Contrast.stacked([self._contrasts[pair] for pair in pairs or self.pairs])
        return Question(contrast, 0, [(tuple(range(len(contrast.side))), weight)])

    def effect(self, answer: Question | Comparison, contrasts: int) -> FactorEffect:
        """A lone pair that is also a comparison takes that comparison's answer, so the two can't disagree."""
        summary = summarise([pair.ratio for pair in self.pairs])
        if isinstance(answer, Comparison):
            judged = answer.overall.low, answer.overall.high, answer.overall.verdict
        else:
            margins = float(answer.margins[-1]), float(answer.own_margins[-1])
            judged = self._study.judge(Estimate(math.log(summary.geomean), *margins))[1:]
        depends = self._split(self.pairs, {}, claims.DEPENDENCE / contrasts)
        return FactorEffect(*self._names, self.pairs, summary, *judged, tuple(depends))

    def _split(self, pairs: Sequence[FactorPair], fixed: dict[str, str], alpha: float) -> list[Dependence]:
        """Divide the pairs by the other factor that sets their ratios furthest apart, if one does."""
        others = [name for name in factor_names(self._study.info.variants) if name != self._names[0]]
        widest, best = math.log1p(LARGE), None
        for other in others if len(fixed) < _DEEPEST else ():
            parts: dict[str, list[FactorPair]] = defaultdict(list)
            for pair in pairs:
                parts[self._levels[pair.variant].get(other, "")].append(pair)
            ordered = sorted(parts.values(), key=_median)
            gap = math.log(_median(ordered[-1]) / _median(ordered[0]))
            if gap > widest and self._apart(ordered[0], ordered[-1], alpha / len(others)):
                widest, best = gap, (other, parts)
        if best is None:
            return []
        other, parts = best
        return [
            dependence
            for level, part in parts.items()
            for dependence in self._split(part, fixed | {other: level}, alpha)
            or [Dependence(fixed | {other: level}, len(part), _median(part))]
        ]

    def _apart(self, lower: Sequence[FactorPair], higher: Sequence[FactorPair], alpha: float) -> bool:
        if max(pair.ratio for pair in lower) >= min(pair.ratio for pair in higher):
            return False
        low, high = self.ask(1, lower), self.ask(1, higher)
        answer_together([low], alpha)
        answer_together([high], alpha)
        margins = low.margins[-1] + high.margins[-1]
        return math.isnan(margins) or bool(high.logs[-1] - low.logs[-1] > margins)


def _median(pairs: Sequence[FactorPair]) -> float:
    return median(pair.ratio for pair in pairs)
