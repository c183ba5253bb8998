"""The effect of each factor, from pairs of variants that differ in it alone."""

from collections.abc import Iterator, Sequence

from benchreport.analysis.model import Dependence, FactorEffect, FactorPair
from benchreport.report import markdown as md
from benchreport.report.matrix import Estimate, parted_table
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_ratio


def write(page: Page) -> Iterator[str]:
    effects = page.analysis.factors
    compared = {(each.variant, each.base) for each in page.analysis.comparisons}
    # An effect that is just one of the comparisons has been shown already.
    if all(len(effect.pairs) == 1 and effect.pairs[0][:2] in compared for effect in effects):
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
    return f"{effect.factor}: {effect.level} ÷ {effect.versus}"


def _effects(effects: Sequence[FactorEffect]) -> str:
    rows = [
        [
            md.escape(_name(effect)),
            *map(format_ratio, (effect.summary.median, effect.summary.min, effect.summary.max)),
            Estimate.of(effect.summary.geomean, effect).markdown,
            str(len(effect.pairs)),
        ]
        for effect in effects
    ]
    return md.table(["Factor", "Median", "Min", "Max", "Geomean", "Pairs"], rows, styles=["ratios"])


def _dependences(effects: Sequence[FactorEffect]) -> str:
    def row(part: Dependence) -> list[str]:
        levels = ", ".join(f"{factor} = {level}" for factor, level in part.levels.items())
        return [md.escape(levels), format_ratio(part.median), str(part.pairs)]

    parts = [(_name(effect), [row(part) for part in effect.depends]) for effect in effects]
    return parted_table(["With", "Median", "Pairs"], parts)


def _pairs(effects: Sequence[FactorEffect]) -> str:
    def row(pair: FactorPair) -> list[str]:
        return [md.escape(pair.variant), md.escape(pair.versus), format_ratio(pair.ratio)]

    parts = [(_name(effect), [row(pair) for pair in effect.pairs]) for effect in effects]
    return parted_table(["Variant", "Divided by", "Ratio"], parts, text_columns=2)
