"""What goes with a change. Nothing here may say why it happened."""

from collections import defaultdict
from collections.abc import Sequence

from benchreport.analysis.findings import Cost, Evidence, Explained
from benchreport.analysis.model import Analysis
from benchreport.report.sentences.numbers import format_value, plural
from benchreport.report.sentences.spans import (
    SectionLink,
    Sentence,
    Span,
    Text,
    listed,
    plain,
    sentence,
    text,
)
from benchreport.report.sentences.words import is_loss, subject_name, times

_EFFICIENCY = SectionLink("efficiency")
# Each cost's name, its word for "less", and its unit.
_COSTS = {
    "cpu_us_per_op": ("CPU", "less", " µs"),
    "cs_per_op": ("context switches", "fewer", ""),
    "system_us_per_op": ("system time", "less", " µs"),
    "read_kib_per_op": ("read IO", "less", " KiB"),
    "write_kib_per_op": ("write IO", "less", " KiB"),
}


def evidence(analysis: Analysis, finding: Evidence) -> Sentence:
    per = "per query" if analysis.metric == "qps" else "per operation"
    # Changes that have the same evidence share a statement.
    alike: dict[object, list[Explained]] = defaultdict(list)
    for each in finding.changes:
        moving = tuple(cost.metric for cost in _moving(each))
        alike[each.subject.variant, is_loss(analysis, each.subject.ratio), moving].append(each)
    statements = [_statement(analysis, changes, per) for changes in alike.values()]

    steady = [
        name
        for metric, (name, _, _) in _COSTS.items()
        if all(
            any(cost.metric == metric and cost.status == "steady" for cost in each.costs)
            for each in finding.changes
        )
    ]
    if steady[-2:] == ["read IO", "write IO"]:
        steady[-2:] = ["IO"]
    if steady:
        verb = "stay" if len(steady) > 1 or steady == ["context switches"] else "stays"
        steady[0] = steady[0][0].upper() + steady[0][1:]
        statements.append(text(listed(steady), f" {per} {verb} ", Span("within 5%", _EFFICIENCY), "."))
    if finding.others:
        more = plural(finding.others, "more large change")
        statements.append(text("The ", Span("efficiency table", _EFFICIENCY), f" covers {more}."))
    return sentence("evidence", *statements, cells=(cell for each in finding.changes for cell in each.cells))


def _moving(change: Explained) -> list[Cost]:
    moving = [cost for cost in change.costs if cost.status == "moves"]
    metrics = {cost.metric for cost in moving}
    # System time is a part of CPU, and adds something only beside context switches.
    if "cpu_us_per_op" in metrics and "cs_per_op" not in metrics:
        return [cost for cost in moving if cost.metric != "system_us_per_op"]
    return moving


def _statement(analysis: Analysis, changes: Sequence[Explained], per: str) -> Text:
    first = changes[0].subject
    loss, several = is_loss(analysis, first.ratio), len(changes) > 1
    noun = ("losses" if several else "loss") if loss else ("gains" if several else "gain")
    whose = f"{first.variant}'s" if sum(not each.rank for each in analysis.comparisons) > 1 else "The"
    names = [plain(subject_name(analysis, each.subject)) for each in changes]
    subject = text(
        f"{whose} {noun}", listed([names[0], *(name.strip().removeprefix("on ") for name in names[1:])])
    )
    goes = "go" if several else "goes"

    columns = list(zip(*(_moving(each) for each in changes), strict=True))
    if not columns:
        unclear = any(cost.status == "unclear" for each in changes for cost in each.costs)
        nothing = Span(f"no measured cost {per}", _EFFICIENCY)
        return text(
            subject, f" {goes} with ", nothing, " that stands out from the noise." if unclear else "."
        )
    clauses = []
    for index, costs in enumerate(columns):
        name, less, unit = _COSTS[costs[0].metric]
        figures = listed([_figure(cost, unit) for cost in costs])
        clauses.append(text(f"{'more' if loss else less} {name}{'' if index else ' ' + per} (", figures, ")"))
    return text(subject, f" {goes} with ", listed(clauses), ".")


def _figure(cost: Cost, unit: str) -> Span:
    if cost.ratio is None:
        return Span(f"{format_value(cost.value)}{unit} against {format_value(cost.base_value)}", _EFFICIENCY)
    return times(cost.ratio, _EFFICIENCY)
