"""The sentences behind the opening: which tests, which release, which factor, which thread counts."""

import re
from collections import defaultdict
from collections.abc import Iterator

from benchreport.analysis.change import LARGE, changed, size
from benchreport.analysis.findings import Arrival, Collapse, Extremes, Factors, Fall, ReadsAfterWrites
from benchreport.analysis.model import AfterWrites, Analysis, Dependence, FactorEffect
from benchreport.report.sentences.numbers import plural
from benchreport.report.sentences.spans import (
    CellLink,
    Kind,
    SectionLink,
    Sentence,
    Span,
    Text,
    joined,
    listed,
    sentence,
    text,
)
from benchreport.report.sentences.words import (
    amount,
    at_threads,
    cell_name,
    is_loss,
    spread,
    subject_name,
    times,
    tolerance,
    wording,
)

_FACTORS, _SCALING, _AFTER_WRITES = (
    SectionLink("factors"),
    SectionLink("scaling"),
    SectionLink("after-writes"),
)


def extremes(analysis: Analysis, finding: Extremes) -> Sentence:
    cells = [analysis.cells[index] for index in finding.cells]
    several_variants = sum(not each.rank for each in analysis.comparisons) > 1
    shared = several_variants and len(cells) > 1 and len({cell.variant for cell in cells}) == 1
    items = [
        Span(
            f"{cell_name(analysis, cell)}{f' in {cell.variant}' if several_variants and not shared else ''} "
            f"({times(cell.ratio).text})",
            CellLink(index),
        )
        for index, cell in zip(finding.cells, cells, strict=True)
    ]
    single = all(cell.verdict == "single-run" for cell in cells)
    noun = "gain" if finding.direction == "better" else "measured loss" if single else "regression"
    nouns = noun + ("es" if noun.endswith("s") else "s")
    where = f", {'all' if len(cells) > 2 else 'both'} in {cells[0].variant}," if shared else ""
    if len(cells) > 1:
        opening = f"The largest {nouns}{where} are "
    elif finding.total > 1 or single:
        opening = f"The largest {noun} is "
    else:
        opening = f"The one test with a clear {noun} is "
    kind: Kind = "improvement" if finding.direction == "better" else "regression"
    return sentence(kind, text(opening, listed(items), "."), cells=finding.cells)


def arrival(analysis: Analysis, finding: Arrival) -> Sentence:
    words, subject = wording(analysis.metric), finding.subject
    change = "loss" if is_loss(analysis, subject.ratio) else "gain"
    what = text(f"{subject.variant}'s {change}", subject_name(analysis, subject))
    steps = [
        text(
            f"{step.release} (",
            times(step.ratio, SectionLink("summary")),
            f" the {words.noun} of {step.previous})",
        )
        for step in finding.steps
    ]
    if finding.most:
        statement = text("Most of ", what, " arrives in ", steps[0], ".")
    else:
        statement = text(what, " arrives in steps, the largest in ", listed(steps), ".")
    return sentence("arrival", statement, cells=finding.cells)


def factors(analysis: Analysis, finding: Factors) -> Iterator[Sentence]:
    words = wording(analysis.metric)
    verb = "gives" if words.verb in ("gets", "has") else words.verb

    def name(effect: FactorEffect) -> str:
        switch = (effect.level, effect.versus) in (("on", "off"), ("true", "false"), ("yes", "no"))
        if effect.factor == "opt" and all(
            re.fullmatch(r"O\w+", each) for each in (effect.level, effect.versus)
        ):
            return f"-{effect.level} (against -{effect.versus})"
        return effect.factor if switch else f"{effect.factor} {effect.level} (against {effect.versus})"

    def moved(effect: FactorEffect) -> bool:
        median, geomean = effect.summary.median, effect.summary.geomean
        settled = effect.verdict in ("better", "worse", "single-run") and (median > 1) == (geomean > 1)
        return settled and abs(median - 1) > analysis.tolerance

    def with_median(effect: FactorEffect) -> Text:
        return text(times(effect.summary.median, _FACTORS), " for ", name(effect))

    clauses = [
        text(
            f"{name(effect)} {verb} ",
            amount(words, [(effect.summary.median, _FACTORS)], named=not index),
            f" ({plural(len(effect.pairs), 'pair')})",
        )
        for index, effect in enumerate(filter(moved, finding.effects))
    ]
    rest = [effect for effect in finding.effects if not moved(effect) and not effect.depends]
    small = [with_median(effect) for effect in rest if effect.verdict != "inconclusive"]
    unclear = [with_median(effect) for effect in rest if effect.verdict == "inconclusive"]
    opening = "By the median of pairs that differ in one factor, "
    if clauses or rest:
        yield sentence(
            "factor",
            text(opening, listed(clauses, 4), ".") if clauses else [],
            text(
                "The effect is small elsewhere: " if clauses else "The effects are small: ",
                listed(small, 4),
                ".",
            )
            if small
            else [],
            text("Too noisy to call: ", listed(unclear, 4), ".") if unclear else [],
        )

    def part(dependence: Dependence) -> Text:
        levels = " and ".join(f"{factor} {level}".strip() for factor, level in dependence.levels.items())
        return text(times(dependence.median, _FACTORS), f" with {levels}")

    # The smallest median comes first: it hides the most.
    dependent = [effect for effect in reversed(finding.effects) if effect.depends]
    statements = [
        text(
            f"The effect of {name(effect)} depends on ",
            listed(list(dict.fromkeys(factor for each in effect.depends for factor in each.levels))),
            ": ",
            joined([part(each) for each in effect.depends], "; "),
            ".",
        )
        for effect in dependent[:1]
    ]
    statements += [
        text(
            f"That of {name(effect)} varies with {next(iter(effect.depends[0].levels))} (",
            spread([(pair.ratio, _FACTORS) for pair in effect.pairs]),
            ").",
        )
        for effect in dependent[1:3]
    ]
    if statements:
        yield sentence("factor", *statements)


def collapse(analysis: Analysis, finding: Collapse) -> Sentence:
    alike: dict[Fall, list[str]] = defaultdict(list)
    for fall in finding.falls:
        alike[fall._replace(test="")].append(fall.test)
    clauses = []
    for fall, tests in list(alike.items())[:2]:
        if len(fall.fallen) == len(analysis.variants) > 1:
            who = text("every variant")
        elif len(fall.fallen) > 3:
            who = text(f"{len(fall.fallen)} of {len(analysis.variants)} variants")
        else:
            who = listed(fall.fallen)
        holding = text(", but not for ", listed(fall.holding, 3)) if fall.holding else []
        where = Span(f"past {plural(fall.after, 'thread')}", _SCALING)
        clauses.append(text("on ", listed(tests, 3), " ", where, " for ", who, holding))
    others = sum(len(tests) for tests in list(alike.values())[2:])
    clauses += [text(f"on {plural(others, 'more test')}")] if others else []
    widest: Text = []
    if finding.widest is not None:
        cell = analysis.cells[finding.widest]
        ratio = times(cell.ratio, CellLink(finding.widest))
        widest = text(
            f"On {cell_name(analysis, cell)}, {cell.variant} measures ",
            ratio,
            f" the throughput of {cell.base}.",
        )
    return sentence(
        "collapse",
        text("Throughput collapses ", joined(clauses, ", and "), "."),
        widest,
        "Ratios past a peak are left out of the other claims, since slower code can look faster there."
        if finding.cells
        else "",
        cells=finding.cells,
    )


def after_writes(analysis: Analysis, finding: ReadsAfterWrites) -> Sentence:
    words = wording(analysis.metric)

    def moved(result: AfterWrites) -> bool:
        return changed(result, analysis.tolerance)

    def who(result: AfterWrites) -> Text:
        return text(f" in {result.variant}", at_threads(analysis, [result.threads]))

    # Each variant's most changed thread count speaks for it.
    largest = {result.variant: result for result in sorted(filter(moved, finding.results), key=size)}
    told = sorted(largest.values(), key=size, reverse=True)
    rest = [result for result in finding.results if result.variant not in largest]
    clauses = [
        text(amount(words, [(result.ratio, _AFTER_WRITES)], named=not index), who(result))
        for index, result in enumerate(told)
    ]
    statements = [text("After random writes, the same reads show ", listed(clauses, 3), ".")] if told else []
    if rest:
        measured = spread([(result.ratio, _AFTER_WRITES) for result in rest])
        names = list(dict.fromkeys(result.variant for result in rest))
        where = text(" in ", listed(names, 3)) if told else []
        if any(result.verdict == "inconclusive" for result in rest):
            opening = "The effect" if told else "The effect of random writes on later reads"
            statements.append(text(opening, where, " is too noisy to call (", measured, ")."))
        else:
            opening = "They" if told else "After random writes, the same reads"
            stay = f" stay within {tolerance(analysis)} on average"
            statements.append(text(opening, stay, where, " (", measured, ")."))

    twins = [(twin, each) for each in finding.results for twin in each.twins if len(each.twins) > 1]
    if twins := [(twin, each) for twin, each in twins if changed(twin, LARGE)]:
        twin, result = max(twins, key=lambda item: size(item[0]))
        statements.append(
            text(
                f"The most changed is {twin.test}", who(result), " (", times(twin.ratio, _AFTER_WRITES), ")."
            )
        )
    return sentence("after-writes", *statements)
