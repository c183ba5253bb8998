"""What is missing, what is unsettled, and what may have bent the numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import assert_never

from benchreport.analysis.comparisons import NO_SHARED_ROUND
from benchreport.analysis.findings import (
    Adjusted,
    Caveat,
    Gap,
    Memory,
    Missing,
    Noticed,
    Remark,
    Residence,
    SingleRuns,
    Stalling,
    Trained,
    Unasked,
    Unmatched,
    Unpaired,
    Unsettled,
)
from benchreport.analysis.model import Analysis, Difference
from benchreport.report.sentences.numbers import format_percent, plural
from benchreport.report.sentences.spans import (
    Part,
    SectionLink,
    Sentence,
    Span,
    Text,
    joined,
    listed,
    sentence,
    text,
)
from benchreport.report.sentences.words import count_tests, wording
from benchreport.results.model import IDENTICAL

_SETUP, _MISSING, _RESULTS = SectionLink("setup"), SectionLink("missing"), SectionLink("results")
_STATUS = {"running": "did not finish", "interrupted": "was interrupted"}
_STOPPED = {"budget": "used up its time budget", "settled": "stopped at the precision asked for"}
_RESIDENCE = {"cached": "cached", "mixed": "partly cached", "io-bound": "IO-bound"}
_MOST_GAPS = 3
_MOST_TWINS = 3
_FEW_ROUNDS = 20
_LESS_NOISE = "try longer tests or a quieter host"
# A cause can be a paragraph; the post gives all of it further down.
_LONGEST_CAUSE = 180


def missing(analysis: Analysis, finding: Missing) -> Sentence:
    alike: dict[Gap, list[str]] = defaultdict(list)
    for gap in finding.gaps:
        if not gap.withheld or gap.absent or gap.short or gap.zero:
            alike[gap._replace(variant="")].append(gap.variant)
    statements = [_gap(analysis, gap, variants) for gap, variants in list(alike.items())[:_MOST_GAPS]]
    if withheld := [gap for gap in finding.gaps if gap.withheld]:
        statements.append(_withheld(analysis, withheld, told=list(alike)))
    if others := sum(len(variants) for variants in list(alike.values())[_MOST_GAPS:]):
        statements.append(
            text("Results are also incomplete for ", Span(plural(others, "more variant"), _MISSING), ".")
        )
    apart = [cell.test for cell in analysis.cells if cell.reason == NO_SHARED_ROUND]
    if apart:
        where = _tests(analysis, list(dict.fromkeys(apart)), most=3)
        statements.append(text("On ", where, ", the two sides ", Span("share no round", _MISSING), "."))
    if finding.status in _STATUS:
        statements.insert(0, text("The run ", Span(_STATUS[finding.status], _MISSING), "."))
    elif not statements:
        statements.append(text("Some results are ", Span("missing", _MISSING), "."))
    if len(analysis.variants) > 1 and not any(cell.ratio for cell in analysis.cells):
        statements.append(text("Nothing could be compared."))
    return sentence("caveat", *statements, cells=finding.cells)


def _tests(analysis: Analysis, names: Sequence[str], most: int) -> Part:
    if len(names) == len({test.name for test in analysis.tests}) > 2:
        return "every test"
    return plural(len(names), "test") if len(names) > most else listed(names)


def _withheld(analysis: Analysis, gaps: Sequence[Gap], told: Sequence[Gap]) -> Text:
    tests = list(dict.fromkeys(test for gap in gaps for test in gap.withheld))
    where = _tests(analysis, tests, most=3)
    whose = (
        text(" for ", listed([gap.variant for gap in gaps], 3)) if len(gaps) < len(analysis.variants) else []
    )
    causes = [gap.cause for gap in gaps if gap.cause not in (each.cause for each in told)]
    cause = f" {_cause(causes[0])}" if causes else ""
    broken = Span("did not hold", _MISSING)
    return text("The duet ", broken, whose, " on ", where, ", so there is no verdict there.", cause)


def _cause(cause: str | None) -> str:
    return _closed(shorten(cause, _LONGEST_CAUSE, placeholder="…")) if cause else ""


def _gap(analysis: Analysis, gap: Gap, variants: list[str]) -> Text:
    lacks: list[Part] = []
    if gap.nothing:
        lacks.append(Span("no results", _MISSING))
    else:
        for tests, what in (
            (gap.absent, "results missing"),
            (gap.short, "rounds missing"),
            (gap.zero, "zeros, which enter no ratio,"),
        ):
            lacks += [text(Span(what, _MISSING), " for ", _tests(analysis, tests, most=3))] if tests else []
    cause = _cause(gap.cause)
    who = text(listed(variants, 3), " has " if len(variants) == 1 else " have ")
    if not lacks:
        return text(listed(variants, 3), " had ", Span("a failure", _MISSING), f". {cause}")
    return text(who, listed(lacks), ".", f" {cause}" if cause else "")


def _closed(words: str) -> str:
    """Someone else's words, so that another sentence can follow them."""
    return words if words.endswith((".", "!", "?", "…", "。")) else f"{words}."


def remark(finding: Remark) -> Sentence:
    return sentence("caveat", _closed(finding.text.strip()))


def unsettled(analysis: Analysis, finding: Unsettled) -> Sentence:
    count, several = len(finding.cells), len(finding.cells) > 1
    total = count_tests(analysis, finding.total)
    if len(analysis.comparisons) > 1:
        # Beside a finding on memory, "results" alone would seem to take that back.
        on_memory = any(isinstance(each, Memory) and each.leads for each in analysis.findings)
        total = plural(finding.total, f"{wording(analysis.metric).noun} result" if on_memory else "result")
    if count < finding.total:
        share = f"{count:,} of {total}"
    else:
        noun = total.partition(" ")[2]
        share = "The result" if count == 1 else f"Both {noun}" if count == 2 else f"All {total}"
    if finding.margin > 1.5:
        resolution = ": even a large change could hide there"
    elif finding.margin > 1 + analysis.tolerance:
        resolution = f": a change of about {format_percent(finding.margin - 1)} could hide there"
    else:
        resolution = ""
    them = ("them" if finding.settles_all else "half of them") if several else "it"
    if not finding.more_rounds:
        cure = f"Hundreds more rounds would not settle {them}; {_LESS_NOISE}."
    elif finding.more_rounds > _FEW_ROUNDS:
        cure = f"Settling {them} would take about {finding.more_rounds} more rounds; {_LESS_NOISE}."
    else:
        cure = f"About {plural(finding.more_rounds, 'more round')} should settle {them}."
    noisy = f" {'were' if several else 'was'} too noisy to call{resolution}."
    stopped = text("The run ", Span(_STOPPED[finding.stopped], _SETUP), ".") if finding.stopped else []
    return sentence("noise", text(Span(share, _RESULTS), noisy), stopped, cure, cells=finding.cells)


def caveat(analysis: Analysis, finding: Caveat) -> Sentence:
    match finding:
        case SingleRuns(cells, everything):
            which = (
                "These are"
                if everything
                else f"{len(cells):,} of the ratios {'are' if len(cells) > 1 else 'is'} from"
            )
            statement = f"{which} single runs, so nothing shows how much of a difference is noise."
            return sentence("caveat", statement, cells=() if everything else cells)
        case Unpaired():
            return sentence(
                "caveat", "Repetitions were not interleaved, so drift could pass for a difference."
            )
        case Unmatched(names):
            have = " have" if len(names) > 1 else " has"
            return sentence("caveat", text(listed(names, 3), have, " no like variant to be compared with."))
        case Unasked(differences):
            return sentence("caveat", *_unasked(differences))
        case Noticed():
            return sentence("caveat", _noticed(analysis, finding))
        case Stalling(stalls):
            tests, variants = (
                list(dict.fromkeys(names)) for names in zip(*(each[1::-1] for each in stalls), strict=True)
            )
            stalled = Span("stalled", SectionLink("stalls"))
            return sentence("caveat", text("Throughput ", stalled, _scope(analysis, variants, tests), "."))
        case Trained(workloads):
            return sentence(
                "caveat", text("PGO was ", Span("trained on", _SETUP), " ", listed(workloads), ".")
            )
        case Residence():
            return sentence("caveat", _residence(finding))
        case Adjusted(names):
            adjusted = Span("not exactly as asked", _SETUP)
            verb = " are " if len(names) > 1 else " is "
            return sentence("caveat", text(listed(names, 3), verb, adjusted, "."))
    assert_never(finding)


def _unasked(differences: tuple[Difference, ...]) -> Iterator[Text]:
    if hosts := [each.name for each in differences if each.kind == "host"]:
        unlike = Span("different hosts" if hosts == ["host"] else "unlike hosts", _SETUP)
        details = text(" (", listed(hosts, 4), ")") if hosts != ["host"] else []
        yield text("The variants ran on ", unlike, details, ", so the ratios compare the machines too.")
    if others := [each for each in differences if each.kind != "host"]:
        # The compiler is never the one that is counted rather than named.
        others.sort(key=lambda each: each.kind != "compiler")
        items = [_values(each) if index < 3 else text(each.name) for index, each in enumerate(others)]
        yield text("The variants ", Span("also differ", _SETUP), ", unasked, in ", listed(items), ".")


def _values(difference: Difference) -> Text:
    holders: dict[str, list[str]] = defaultdict(list)
    for variant, value in difference.values.items():
        holders[value or "empty"].append(variant)
    if len(holders) > 3 or max(map(len, holders)) > 30:
        return text(difference.name)
    values = [text(f"{value} in ", listed(variants, 3)) for value, variants in holders.items()]
    return text(f"{difference.name} (", joined(values, ", "), ")")


def _noticed(analysis: Analysis, finding: Noticed) -> Text:
    if finding.kind == IDENTICAL:
        more = len(finding.texts) - _MOST_TWINS
        rest = text(Span("Setup", _SETUP), f" lists {more} more like these.") if more > 0 else []
        return joined([*(Span(each, _SETUP) for each in finding.texts[:_MOST_TWINS]), rest])
    scope = _scope(analysis, list(finding.variants), list(finding.tests))
    if finding.summary:
        return text(Span(finding.summary, _SETUP), scope, ".")
    # Someone else's whole sentences, which a scope can't be spliced into.
    own = _closed(finding.texts[0].strip()) if finding.texts else ""
    return text(own, text(" (", Span("Seen", _SETUP), scope, ".)") if scope else [])


def _residence(finding: Residence) -> Text:
    kinds: dict[str, list[str]] = defaultdict(list)
    for each in finding.storage:
        kinds[_RESIDENCE[each.kind]].append(each.variant)
    parts = [
        text(Span(kind, _SETUP), text(" on ", listed(variants, 3)) if len(kinds) > 1 else "")
        for kind, variants in kinds.items()
    ]
    return text("The workload was ", joined(parts, ", but "), ".")


def _scope(analysis: Analysis, variants: list[str], tests: list[str]) -> Text:
    during = _tests(analysis, tests, most=2)
    return text(
        text(" during ", during) if tests else "",
        text(", for " if tests else " for ", listed(variants, 3))
        if 0 < len(variants) < len(analysis.variants)
        else "",
    )
