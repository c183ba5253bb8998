"""What a series says, in plain text: on its own page, and as the news in each of its posts."""

import itertools
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from benchreport.analysis.model import Judgement, loss_bound, rules_out_loss
from benchreport.analysis.series.entry import SeriesEntry
from benchreport.analysis.series.linking import Break, Change, Level, Point, Segment
from benchreport.report import markdown as md
from benchreport.report.numbers import Mark, format_ratio
from benchreport.report.sentences import amount, listed, plain, wording
from benchreport.report.series.history import History, group_name
from benchreport.results.grouping import grouped

_MOST_NAMED = 4
_FACTS = {"cpu": "CPU", "smt": "SMT", "cores": "number of cores"}
_MOST_SENTENCES = 4


def mark_in_series(judged: Judgement, entry: SeriesEntry) -> Mark:
    no_loss = rules_out_loss(loss_bound(judged, entry.better), entry.tolerance)
    return "no-loss" if no_loss and judged.verdict == "inconclusive" else judged.verdict


def compared(name: str, point: Point, other_name: str, other: Level) -> str:
    """One point against an earlier level, group by group."""
    entry = point.entry
    by_verdict: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for group, key in enumerate(entry.groups):
        estimate = point.level.against(other, group)
        verdict: str = mark_in_series(estimate.judge(entry.better, entry.tolerance), entry)
        if point.level.ratios[group].past_peak or other.ratios[group].past_peak:
            verdict = "past-peak"
        kind = "changed" if verdict in ("better", "worse") else verdict
        by_verdict[kind].append((group_name(entry, key, entry.groups), estimate.ratio))

    def on(kind: str) -> str:
        names = [label for label, _ in by_verdict[kind]]
        return "every group" if len(names) == len(entry.groups) > 1 else _listed(names)

    said, tolerance = [], f"{entry.tolerance * 100:g}%"
    if changed := by_verdict["changed"]:
        said.append(f"{name} {wording(entry.metric).verb} {_amounts(entry, changed, other_name)}.")
    if by_verdict["same"]:
        who = "On average they are" if said else f"On average, {name} and {other_name} are"
        said.append(f"{who} within {tolerance} on {on('same')}.")
    if by_verdict["no-loss"]:
        against = "" if said else f" against {other_name}"
        said.append(f"{name} loses at most {tolerance}{against} on {on('no-loss')}.")
    if by_verdict["inconclusive"]:
        whom = "them apart" if said else f"{name} from {other_name}"
        said.append(
            f"The runs can't tell {whom} on {on('inconclusive').replace('every group', 'any group')}."
        )
    if single := by_verdict["single-run"]:
        ratios = _listed(f"{format_ratio(ratio)}× on {label}" for label, ratio in single)
        said.append(f"With a single run behind it, {name} ÷ {other_name} is {ratios}.")
    if by_verdict["past-peak"]:
        said.append(f"Results on {on('past-peak')} are past the throughput peak, and left out.")
    return " ".join(said)


def changed(history: History, changes: Sequence[Change]) -> str:
    """Changes that began at one point, against one earlier point."""
    first = changes[0]
    entry, name = first.point.entry, history.called(first.point)
    ratios = [(group_name(entry, entry.groups[each.group], entry.groups), each.ratio) for each in changes]
    what = _amounts(entry, ratios, history.called(first.before))
    if first.confirmed_by:
        return f"A lasting change began with {name}: {what}."
    return f"{name} {wording(entry.metric).verb} {what}. The next run will show whether that lasts."


def broken(segment: Segment, opening: Break) -> str:
    """Why a segment starts afresh, as a clause."""
    entry, names = segment.first, opening.names
    match opening.kind:
        case "unknown-hardware":
            return "the hardware of one or both is not on record"
        case "hardware":
            before, after = (
                ", ".join(each.hardware.get(names[0], ["none"])) for each in (opening.previous, entry)
            )
            more = _listed(_FACTS.get(name, name) for name in names[1:])
            first = f"the {_FACTS.get(names[0], names[0])} changed from {before} to {after}"
            return f"{first}, along with the {more}" if more else first
        case "workload":
            return f"the workload differs in {_listed(names)}"
        case "changed-base":
            return f"its base, {segment.origin.name}, differs in {_listed(names)} from the earlier one"
        case "new-base":
            return f"its base, {segment.origin.name}, has no full result in the runs linked before it"


def _amounts(entry: SeriesEntry, ratios: Sequence[tuple[str, float]], base: str) -> str:
    """The largest first: 9% less throughput than 16 on writes and 4% more on point queries."""
    words = wording(entry.metric)
    parts: list[str] = []
    for label, ratio in sorted(ratios, key=lambda each: -max(each[1], 1 / each[1])):
        spans = amount(words, ratio, None, "" if parts else base)
        parts.append(f"{plain(spans)} on {label}")
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED - 1 :] = [f"smaller changes on {len(parts) - _MOST_NAMED + 1} more groups"]
    return _listed(parts)


def _listed(parts: Iterable[str]) -> str:
    return plain(listed(list(parts), _MOST_NAMED))


def news(history: History) -> dict[str, dict[str, Any]]:
    """By run: its place in the series, its neighbours, and its sentences."""
    said: dict[str, list[str]] = defaultdict(list)
    for segment in history.segments:
        for run, sentence in itertools.chain(_steps(history, segment), _confirmations(history, segment)):
            said[run].append(sentence)
    runs = [entry.run for entry in history.entries]
    for entry in history.entries:
        if not entry.slices:
            said[entry.run] = ["This run has no comparison that covers every test, so it adds no point."]
    return {
        run: {
            "number": number,
            "previous": previous,
            "next": following,
            "news": [md.one_line(text) for text in _few(said[run])] if previous else [],
        }
        for number, (previous, run, following) in enumerate(
            zip(["", *runs], runs, [*runs[1:], ""], strict=False), 1
        )
    }


def _few(said: list[str]) -> list[str]:
    said = list(dict.fromkeys(said))
    return (
        said if len(said) <= _MOST_SENTENCES else [*said[:_MOST_SENTENCES], "The series page has the rest."]
    )


def _steps(history: History, segment: Segment) -> Iterator[tuple[str, str]]:
    if segment.opening:
        why = broken(segment, segment.opening)
        yield segment.first.run, f"This run can't be linked to the previous one: {why}."
    for line in segment.lines.values():
        runs = sorted(grouped(line, lambda point: point.entry.run).values(), key=lambda own: _when(own[0]))
        if (first := runs[0][0]).entry is not segment.first:
            yield first.entry.run, f"{first.member.name} is new to the series."
        known = [*runs[0]]
        for points in runs[1:]:
            point = points[-1]
            # Of those that ran earlier, the release before it.
            place = bisect(known, point.step, key=attrgetter("step"))
            before, oldest = known[max(place - 1, 0)], known[0]
            for each in points:
                insort(known, each, key=attrgetter("step"))
            if point.new and point.level.parent is before.level:
                # The post's own tl;dr has the figures.
                name, base = history.called(point), history.called(before)
                yield point.entry.run, f"{name} joins the series, linked through {base}."
            else:
                yield point.entry.run, _against(history, point, before)
            if point.new and oldest is not before and not oldest.level.parent:
                yield point.entry.run, _against(history, point, oldest)


def _when(point: Point) -> tuple[datetime, str]:
    return point.entry.date, point.entry.run


def _against(history: History, point: Point, earlier: Point) -> str:
    return compared(history.called(point), point, history.called(earlier), earlier.level)


def _confirmations(history: History, segment: Segment) -> Iterator[tuple[str, str]]:
    groups = segment.first.groups
    for change in history.changes[segment]:
        if change.confirmed_by and change.confirmed_by.entry is not change.point.entry:
            kind = "gain" if (change.ratio > 1) == (segment.first.better == "higher") else "loss"
            where, name = (
                group_name(segment.first, groups[change.group], groups),
                history.called(change.point),
            )
            later = max(change.point, change.confirmed_by, key=_when)
            yield later.entry.run, f"The {kind} on {where} that began with {name} has lasted."
