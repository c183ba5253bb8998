"""What each factor does, and what that depends on."""

import re
from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.analysis.factors import Dependence, FactorEffect
from benchreport.analysis.model import changed, size
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.matrix import STATISTICS, ShownRatio, parted_table, statistics_cells
from benchreport.report.numbers import format_ratio, format_tolerance
from benchreport.report.page import Page
from benchreport.report.sentences import Change, FigureLink, Span, listed
from benchreport.report.topic import Ratio, Topic, distinct
from benchreport.report.wording import amount, is_factor, wording
from benchreport.results.grouping import grouped

_SWITCHES = {"on": "off", "true": "false", "yes": "no"}

_EFFECT = "With {name}, the tests {get} {amount} on average{interval}{is_broken?:, though not in every pair}."
_DEPENDS = Wordings(
    "The effect of {name} depends on {others}.",
    "The effect of {name} on {noun} depends on {others}: {parts:{link} {condition}}.",
)
_UNSETTLED = "This run can't tell what {names} {names:does|do} to {noun}."
_NO_EFFECT = "On average, {names} {names:changes|change} {noun} by {bound}."


def find(analysis: Analysis) -> Iterator[Finding]:
    effects = sorted((each for each in analysis.factors if len(each.pairs) > 1), key=lambda e: -size(e))
    moved = [each for each in effects if changed(each, analysis.tolerance)]
    for number, effect in enumerate(sorted(moved, key=lambda each: not analysis.is_loss(each))):
        change, sign = Change(effect, _link(effect)), 1 if effect.ratio > 1 else -1
        # A mean must not pass for a rule that some pairs break.
        is_broken = any(sign * (1 - pair.ratio) > analysis.tolerance for pair in effect.pairs)
        place, losses = (
            Place.EXCEPTION if number else Place.LEAD,
            [change] if analysis.is_loss(effect) else [],
        )
        yield found(
            "factor", place, _EFFECT, change, losses=losses, name=_name(analysis, effect), is_broken=is_broken
        )
    # The smallest comes first: it hides the most.
    for effect in [each for each in reversed(effects) if each.depends][:1]:
        yield _dependence(analysis, effect)
    rest = [each for each in effects if each not in moved and not each.depends]
    for unclear, same in grouped(rest, lambda each: each.verdict == "inconclusive").items():
        names = [Span(_name(analysis, each), _link(each)) for each in same]
        bound = Span(f"less than {format_tolerance(analysis.tolerance)}", _link(same[0]))
        place = Place.DETAIL if moved else Place.BACKGROUND
        yield found("factor", place, _UNSETTLED if unclear else _NO_EFFECT, names=names, bound=bound)


def _link(effect: FactorEffect, *levels: object) -> FigureLink:
    return FigureLink(("factor", effect.factor, effect.level, effect.versus, *levels))


def _dependence(analysis: Analysis, effect: FactorEffect) -> Finding:
    parts = []
    for each in effect.depends:
        said = amount(wording(analysis.metric), each.median)
        change = said.size if is_factor(each.median) else f"{said.size} {said.way}"
        if abs(each.median - 1) < analysis.tolerance:
            change = f"within {format_tolerance(analysis.tolerance)}"
        link = _link(effect, *each.levels.items())
        parts.append({"link": Span(change, link), "condition": _condition(analysis, each)})
    has_one_scale = len({is_factor(each.median) for each in effect.depends}) == 1
    others = distinct(_factor(analysis, factor) for each in effect.depends for factor in each.levels)
    facts = {"name": Span(_name(analysis, effect), _link(effect)), "others": others, "parts": parts}
    return found("factor", Place.DETAIL, _DEPENDS if has_one_scale else _DEPENDS.short, facts=facts)


def _factor(analysis: Analysis, factor: str) -> str:
    return analysis.declared.factor(factor).label or factor


def _level(analysis: Analysis, factor: str, level: str, named: bool = True) -> str:
    levels = analysis.declared.factor(factor).levels
    if levels == "optimisation" and re.fullmatch(r"O\w+", level):
        return f"-{level}"
    is_named = named and (levels != "names" or not level)
    return f"{_factor(analysis, factor)}={level}" if is_named else level


def _name(analysis: Analysis, effect: FactorEffect) -> str:
    if _SWITCHES.get(effect.level) == effect.versus:
        return _factor(analysis, effect.factor)
    if _SWITCHES.get(effect.versus) == effect.level:
        return f"{_factor(analysis, effect.factor)} off"
    versus = _level(analysis, effect.factor, effect.versus, named=False)
    return f"{_level(analysis, effect.factor, effect.level)} in place of {versus}"


def _condition(analysis: Analysis, dependence: Dependence) -> str:
    """Such as "with PGO and without LTO"."""
    used, unused = [], []
    for factor, level in dependence.levels.items():
        if level in _SWITCHES.values():
            unused.append(_factor(analysis, factor))
        else:
            used.append(_factor(analysis, factor) if level in _SWITCHES else _level(analysis, factor, level))
    parts = (f"{word} {listed(names)}" for word, names in (("with", used), ("without", unused)) if names)
    return " but ".join(parts)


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
    rows = [[_title(e), *statistics_cells(e.summary, ShownRatio.of(e, _link(e)))] for e in effects]
    yield md.table(["Factor", *STATISTICS[:-1], "Pairs"], rows, styles=["ratios"])
    if any(effect.depends for effect in effects):
        yield "Where the pairs disagree, the effect goes with the levels of other factors:"
        yield parted_table(["With", "Median", "Pairs"], {_title(e): [*_dependences(e)] for e in effects})
    pairs = {_title(e): [[*pair[:2], format_ratio(pair.ratio)] for pair in e.pairs] for e in effects}
    yield md.fold("Every pair", parted_table(["Variant", "Divided by", "Ratio"], pairs, text_columns=2))


def _title(effect: FactorEffect) -> str:
    return f"{effect.factor}: {effect.level} ÷ {effect.versus}"


def _dependences(effect: FactorEffect) -> Iterator[list[str]]:
    for part in effect.depends:
        levels = ", ".join(f"{factor} = {level}" for factor, level in part.levels.items())
        median = md.cited(format_ratio(part.median), _link(effect, *part.levels.items()))
        yield [levels, median, str(part.pairs)]


def ratios(analysis: Analysis) -> Iterator[Ratio]:
    for each in analysis.factors:
        sides = {"variant": f"{each.factor}: {each.level}", "base": f"{each.factor}: {each.versus}"}
        yield Ratio("factor", each, sides)


TOPICS = [Topic(50, "factors", "Factors", write, find, ratios)]
