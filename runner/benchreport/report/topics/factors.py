"""What each factor does, and what that depends on."""

import re
from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.factors import Dependence, FactorEffect, FactorPair
from benchreport.analysis.model import changed, size
from benchreport.report import markdown as md
from benchreport.report.matrix import ShownRatio, parted_table
from benchreport.report.numbers import format_ratio
from benchreport.report.page import Page
from benchreport.report.sentences import (
    FigureLink,
    Span,
    Text,
    amount,
    is_factor,
    listed,
    sentence,
    text,
    tolerance,
    wording,
)
from benchreport.report.topic import Place, Said, Topic
from benchreport.results.grouping import grouped

_MOST_NAMED = 4
_SWITCHES = {"on": "off", "true": "false", "yes": "no"}


def tell(analysis: Analysis) -> Said:
    effects = sorted((each for each in analysis.factors if len(each.pairs) > 1), key=lambda e: -size(e))
    moved = [each for each in effects if changed(each, analysis.tolerance)]
    if statements := [
        text("Also, " if index else "Other things equal, ", _effects(analysis, same))
        for index, same in enumerate(grouped(moved, lambda e: is_factor(e.ratio)).values())
    ]:
        yield Place.EXCEPTION, sentence("factor", *statements)
    # The smallest comes first: it hides the most.
    for effect in [each for each in reversed(effects) if each.depends][:1]:
        yield Place.EXPLANATION, sentence("factor", _dependence(analysis, effect))
    rest = [each for each in effects if each not in moved and not each.depends]
    for unclear, same in grouped(rest, lambda each: each.verdict == "inconclusive").items():
        names = listed(
            [Span(_name(analysis, each), _link(each)) for each in same],
            _MOST_NAMED,
            "or" if unclear else "and",
        )
        if unclear:
            yield Place.DETAIL, sentence("factor", text("This run can't tell the effect of ", names, "."))
        else:
            verb = "changes" if len(same) == 1 else "change"
            bound = Span(f"less than {tolerance(analysis)}", _link(same[0]))
            within = text(f" {verb} {wording(analysis.metric).noun} by ", bound, ".")
            yield Place.DETAIL, sentence("factor", text("Other things equal, ", names, within))


def _link(effect: FactorEffect, *levels: object) -> FigureLink:
    return FigureLink(("factor", effect.factor, effect.level, effect.versus, *levels))


def _effects(analysis: Analysis, effects: Sequence[FactorEffect]) -> Text:
    words = wording(analysis.metric)
    verb = "gives" if words.verb in ("gets", "has") else words.verb
    clauses = [
        text(
            f"{_name(analysis, each)} {verb} ",
            amount(words, each.ratio, _link(each), named=not index),
            _dissent(analysis, each),
        )
        for index, each in enumerate(effects)
    ]
    return text(listed(clauses, _MOST_NAMED), ".")


def _dissent(analysis: Analysis, effect: FactorEffect) -> str:
    """A mean must not pass for a rule that some pairs break."""
    sign = 1 if effect.ratio > 1 else -1
    return " (though not in every pair)" * any(
        sign * (1 - pair.ratio) > analysis.tolerance for pair in effect.pairs
    )


def _dependence(analysis: Analysis, effect: FactorEffect) -> Text:
    others = dict.fromkeys(_factor(analysis, factor) for each in effect.depends for factor in each.levels)
    opening = text(
        "The effect of ", Span(_name(analysis, effect), _link(effect)), " depends on ", listed(list(others))
    )
    if len({is_factor(each.median) for each in effect.depends}) > 1:
        return text(opening, ".")
    words = wording(analysis.metric)
    parts, named = [], False
    for each in effect.depends:
        link = _link(effect, *each.levels.items())
        if abs(each.median - 1) < analysis.tolerance:
            change = text(Span(f"within {tolerance(analysis)}", link))
        else:
            change, named = amount(words, each.median, link, named=not named), True
        parts.append(text(change, " ", _condition(analysis, each)))
    return text(opening, ": ", listed(parts, _MOST_NAMED), ".")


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
            ShownRatio.of(effect, link=_link(effect)).markdown,
            str(len(effect.pairs)),
        ]
        for effect in effects
    ]
    return md.table(["Factor", "Median", "Min", "Max", "Geomean", "Pairs"], rows, styles=["ratios"])


def _dependences_table(effects: Sequence[FactorEffect]) -> str:
    def row(effect: FactorEffect, part: Dependence) -> list[str]:
        levels = ", ".join(f"{factor} = {level}" for factor, level in part.levels.items())
        return [
            md.escape(levels),
            md.cited(format_ratio(part.median), _link(effect, *part.levels.items())),
            str(part.pairs),
        ]

    parts = [(_title(effect), [row(effect, part) for part in effect.depends]) for effect in effects]
    return parted_table(["With", "Median", "Pairs"], parts)


def _pairs_table(effects: Sequence[FactorEffect]) -> str:
    def row(pair: FactorPair) -> list[str]:
        return [md.escape(pair.variant), md.escape(pair.versus), format_ratio(pair.ratio)]

    parts = [(_title(effect), [row(pair) for pair in effect.pairs]) for effect in effects]
    return parted_table(["Variant", "Divided by", "Ratio"], parts, text_columns=2)


TOPICS = [Topic(50, "factors", "Factors", write, tell)]
