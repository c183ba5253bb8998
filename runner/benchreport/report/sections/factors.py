"""The effect of each factor, from pairs of variants that differ in it alone."""

from collections.abc import Iterator, Sequence

from benchreport.analysis.model import FactorEffect
from benchreport.report import markdown as md
from benchreport.report.matrix import Estimate
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_ratio


def write(page: Page) -> Iterator[str]:
    effects = page.analysis.factors
    if not effects:
        return
    yield (
        "A factor’s effect comes from pairs of variants that differ in it and in no other."
        f" Each pair gives one ratio of {md.escape(page.metric_label)}, over the tests that both ran."
    )
    yield _effects(effects)
    if dependent := [effect for effect in effects if effect.depends]:
        yield "Where the pairs disagree, the effect goes with the levels of other factors:"
        yield _dependences(dependent)
    yield md.fold("Every pair", _pairs(effects))


def _name(effect: FactorEffect) -> str:
    return md.escape(f"{effect.factor}: {effect.level} ÷ {effect.versus}")


def _effects(effects: Sequence[FactorEffect]) -> str:
    rows = [
        [
            _name(effect),
            *map(format_ratio, (effect.summary.median, effect.summary.min, effect.summary.max)),
            Estimate.of(effect.summary.geomean, effect).markdown,
            str(len(effect.pairs)),
        ]
        for effect in effects
    ]
    return md.table(["Factor", "Median", "Min", "Max", "Geomean", "Pairs"], rows, styles=["ratios"])


def _dependences(effects: Sequence[FactorEffect]) -> str:
    rows = []
    for effect in effects:
        rows.append([md.subheading(_name(effect)), "", ""])
        for part in effect.depends:
            levels = ", ".join(f"{factor} = {level}" for factor, level in part.levels.items())
            rows.append([md.escape(levels), format_ratio(part.median), str(part.pairs)])
    return md.table(["With", "Median", "Pairs"], rows, styles=["ratios"])


def _pairs(effects: Sequence[FactorEffect]) -> str:
    rows = []
    for effect in effects:
        rows.append([md.subheading(_name(effect)), "", ""])
        rows += [[md.escape(p.variant), md.escape(p.versus), format_ratio(p.ratio)] for p in effect.pairs]
    return md.table(["Variant", "Divided by", "Ratio"], rows, text_columns=2, styles=["ratios"])
