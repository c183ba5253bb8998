"""The sentences behind the opening: which tests, which release, which thread counts."""

import math
from collections import defaultdict

from benchreport.analysis.change import LARGE, changed, size
from benchreport.analysis.findings import (
    Arrival,
    Collapse,
    Extremes,
    Fall,
    Overview,
    ReadsAfterWrites,
    Recovery,
)
from benchreport.analysis.model import AfterWrites, Analysis
from benchreport.report.sentences.numbers import format_percent, plural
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
    count_tests,
    is_loss,
    spread,
    subject_name,
    times,
    tolerance,
    wording,
)

_SUMMARY, _SCALING, _AFTER_WRITES = (
    SectionLink("summary"),
    SectionLink("scaling"),
    SectionLink("after-writes"),
)

# A step this much larger than the whole change has been partly made good since.
_OVERSHOOT = 1.1


def extremes(analysis: Analysis, finding: Extremes) -> Sentence:
    cells = [analysis.cells[index] for index in finding.cells]
    several_variants = not finding.newest and sum(not each.rank for each in analysis.comparisons) > 1
    shared = several_variants and len(cells) > 1 and len({cell.variant for cell in cells}) == 1
    items = [_result(analysis, index, several_variants and not shared) for index in finding.cells]
    single = all(cell.verdict == "single-run" for cell in cells)
    noun = "gain" if finding.direction == "better" else "loss" if single else "regression"
    nouns = noun + ("es" if noun.endswith("s") else "s")
    the = f"In {finding.newest}, the" if finding.newest else "The"
    count = ""
    if finding.among and finding.total > len(cells) + 1:
        share = count_tests(analysis, finding.among)
        share = f"all {share}" if finding.total == finding.among else f"{finding.total} of {share}"
        verb = f"measure over {format_percent(LARGE)}" if single else "are"
        opening = f"In {finding.newest}, {share}" if finding.newest else share.capitalize()
        count, the = f"{opening} {verb} {finding.direction}.", "The"
    where = f", {'all' if len(cells) > 2 else 'both'} in {cells[0].variant}," if shared else ""
    if len(cells) > 1:
        opening = f"{the} largest {nouns}{where} are{', counting each test once,' if finding.skips else ''} "
    elif finding.total > 1:
        opening = f"{the} largest {noun} is "
    else:
        opening = f"{the} only {f'{noun} of over {format_percent(LARGE)}' if single else f'clear {noun}'} is "
    kind: Kind = "improvement" if finding.direction == "better" else "regression"
    return sentence(kind, count, text(opening, listed(items), "."), cells=finding.cells)


def _result(analysis: Analysis, index: int, with_variant: bool) -> Span:
    cell = analysis.cells[index]
    where = f" in {cell.variant}" if with_variant else ""
    return Span(f"{cell_name(analysis, cell)}{where} ({times(cell.ratio).text})", CellLink(index))


def recovery(analysis: Analysis, finding: Recovery) -> Sentence:
    later = analysis.cells[finding.recovered]
    statement = text(
        "The deepest loss that did not last is ",
        _result(analysis, finding.fallen, with_variant=True),
        f": {later.variant} is back at ",
        times(later.ratio, CellLink(finding.recovered)),
        ".",
    )
    return sentence("regression", statement, cells=finding)


def arrival(analysis: Analysis, finding: Arrival) -> Sentence:
    noun, subject = wording(analysis.metric).noun, finding.subject
    change = "loss" if is_loss(analysis, subject.ratio) else "gain"
    alone = sum(isinstance(each, Overview) and not each.comparison.rank for each in analysis.findings) == 1
    new = finding.most and finding.steps[0].release == subject.variant
    whose = ("the" if finding.most else "The") if alone or new else f"{subject.variant}'s"
    what = text(f"{whose} {change}", subject_name(analysis, subject))
    steps = [
        text(
            f"{step.release} (",
            times(step.ratio, _SUMMARY),
            "" if index else f" the {noun}",
            f" of {step.previous})",
        )
        for index, step in enumerate(finding.steps)
    ]
    if finding.most:
        whole = abs(math.log(finding.steps[0].ratio)) > _OVERSHOOT * size(subject)
        statement = text(
            "All of " if whole else "Most of ", what, " is new in " if new else " arrives in ", steps[0], "."
        )
    else:
        statement = text(what, " arrives in steps, the largest in ", listed(steps), ".")
    rest: Text = []
    if since := finding.since:
        ratio = times(since.ratio, _SUMMARY)
        rest = text(f"It keeps growing: {since.release} is at ", ratio, f" of {since.previous}.")
    return sentence("arrival", statement, rest, cells=finding.cells)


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
        text(f"Throughput {'collapses' if finding.steep else 'drops'} ", joined(clauses, ", and "), "."),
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
