"""What each factor does, and what that depends on."""

import math
import re
from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.factors import Dependence, FactorEffect, FactorPair
from benchreport.report import markdown as md
from benchreport.report.matrix import ShownRatio, parted_table
from benchreport.report.numbers import format_ratio, plural
from benchreport.report.page import Page
from benchreport.report.sentences import (
    SectionLink,
    Text,
    amount,
    joined,
    listed,
    sentence,
    spread,
    text,
    times,
    wording,
)
from benchreport.report.topic import Place, Said, Topic

_FACTORS = SectionLink("factors")
_MOST_NAMED = 4
_SWITCHES = {"on": "off", "true": "false", "yes": "no"}


def tell(analysis: Analysis) -> Said:
    effects = [effect for effect in analysis.factors if len(effect.pairs) > 1]
    effects.sort(key=lambda effect: -abs(math.log(effect.summary.median)))
    for statements in (list(_effects(analysis, effects)), list(_dependences(analysis, effects))):
        if statements:
            yield Place.EXPLANATION, sentence("factor", *statements)


def _effects(analysis: Analysis, effects: Sequence[FactorEffect]) -> Iterator[Text]:
    words = wording(analysis.metric)
    verb = "gives" if words.verb in ("gets", "has") else words.verb
    moved = [effect for effect in effects if _moved(analysis, effect)]
    clauses = [
        text(
            f"{_name(analysis, effect)} {verb} ",
            amount(words, [(effect.summary.median, _FACTORS)], named=not index),
            f" ({'' if index else 'the median of '}{_pairs(analysis, effect)})",
        )
        for index, effect in enumerate(moved)
    ]
    if clauses:
        yield text("Other things equal, ", listed(clauses, _MOST_NAMED), ".")
    rest = [effect for effect in effects if effect not in moved and not effect.depends]
    for opening, unclear in (("Small effects", False), ("Too noisy to call", True)):
        if told := [effect for effect in rest if (effect.verdict == "inconclusive") == unclear]:
            medians = [
                text(times(each.summary.median, _FACTORS), " for ", _name(analysis, each)) for each in told
            ]
            yield text(opening, ": ", listed(medians, _MOST_NAMED), ".")


def _pairs(analysis: Analysis, effect: FactorEffect) -> str:
    """A median must not pass for a rule that some pairs break."""
    sign = 1 if effect.summary.median > 1 else -1
    against = sum(sign * (1 - pair.ratio) > analysis.tolerance for pair in effect.pairs)
    dissent = f", of which {against} {'goes' if against == 1 else 'go'} the other way" if against else ""
    return plural(len(effect.pairs), "pair") + dissent


def _moved(analysis: Analysis, effect: FactorEffect) -> bool:
    median, geomean = effect.summary.median, effect.summary.geomean
    settled = effect.verdict in ("better", "worse", "single-run") and (median > 1) == (geomean > 1)
    return settled and abs(median - 1) > analysis.tolerance


def _dependences(analysis: Analysis, effects: Sequence[FactorEffect]) -> Iterator[Text]:
    # The smallest median comes first: it hides the most.
    dependent = [effect for effect in reversed(effects) if effect.depends]
    for effect in dependent[:1]:
        others = dict.fromkeys(_factor(analysis, factor) for each in effect.depends for factor in each.levels)
        parts = [
            text(times(each.median, _FACTORS), " ", _condition(analysis, each)) for each in effect.depends
        ]
        yield text(
            f"The effect of {_name(analysis, effect)} depends on ",
            listed(list(others)),
            ": ",
            joined(parts, "; "),
            ".",
        )
    for effect in dependent[1:3]:
        other = _factor(analysis, next(iter(effect.depends[0].levels)))
        ratios = spread([(pair.ratio, _FACTORS) for pair in effect.pairs])
        yield text(f"That of {_name(analysis, effect)} varies with {other} (", ratios, ").")


def _factor(analysis: Analysis, factor: str) -> str:
    return analysis.declared.factor(factor).label or factor


def _level(analysis: Analysis, factor: str, level: str, named: bool = True) -> str:
    levels = analysis.declared.factor(factor).levels
    if levels == "optimisation" and re.fullmatch(r"O\w+", level):
        return f"-{level}"
    return (
        f"{_factor(analysis, factor)} {level}".strip()
        if named and (levels != "names" or not level)
        else level
    )


def _name(analysis: Analysis, effect: FactorEffect) -> str:
    if _SWITCHES.get(effect.level) == effect.versus:
        return _factor(analysis, effect.factor)
    versus = _level(analysis, effect.factor, effect.versus, named=False)
    return f"{_level(analysis, effect.factor, effect.level)} (against {versus})"


def _condition(analysis: Analysis, dependence: Dependence) -> str:
    """Such as "with PGO and without LTO"."""
    parts = [
        f"with {_factor(analysis, factor)}"
        if level in _SWITCHES
        else f"without {_factor(analysis, factor)}"
        if level in _SWITCHES.values()
        else f"with {_level(analysis, factor, level)}"
        for factor, level in dependence.levels.items()
    ]
    for preposition in ("with ", "without "):
        if all(part.startswith(preposition) for part in parts):
            return preposition + " and ".join(part.removeprefix(preposition) for part in parts)
    return " and ".join(parts)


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
    yield _effects_table(effects)
    if dependent := [effect for effect in effects if effect.depends]:
        yield "Where the pairs disagree, the effect goes with the levels of other factors:"
        yield _dependences_table(dependent)
    yield md.fold("Every pair", _pairs_table(effects))


def _title(effect: FactorEffect) -> str:
    return f"{effect.factor}: {effect.level} ÷ {effect.versus}"


def _effects_table(effects: Sequence[FactorEffect]) -> str:
    rows = [
        [
            md.escape(_title(effect)),
            *map(format_ratio, (effect.summary.median, effect.summary.min, effect.summary.max)),
            ShownRatio.of(effect).markdown,
            str(len(effect.pairs)),
        ]
        for effect in effects
    ]
    return md.table(["Factor", "Median", "Min", "Max", "Geomean", "Pairs"], rows, styles=["ratios"])


def _dependences_table(effects: Sequence[FactorEffect]) -> str:
    def row(part: Dependence) -> list[str]:
        levels = ", ".join(f"{factor} = {level}" for factor, level in part.levels.items())
        return [md.escape(levels), format_ratio(part.median), str(part.pairs)]

    parts = [(_title(effect), [row(part) for part in effect.depends]) for effect in effects]
    return parted_table(["With", "Median", "Pairs"], parts)


def _pairs_table(effects: Sequence[FactorEffect]) -> str:
    def row(pair: FactorPair) -> list[str]:
        return [md.escape(pair.variant), md.escape(pair.versus), format_ratio(pair.ratio)]

    parts = [(_title(effect), [row(pair) for pair in effect.pairs]) for effect in effects]
    return parted_table(["Variant", "Divided by", "Ratio"], parts, text_columns=2)


TOPICS = [Topic(50, "factors", "Factors", write, tell)]
