"""What a series says, in plain text: on its own page, and as the news in each of its posts."""

import itertools
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from benchreport.analysis.model import Judgement, loss_bound, rules_out_loss
from benchreport.analysis.series.entry import SeriesEntry
from benchreport.analysis.series.linking import Break, Change, Level, Point, Segment
from benchreport.report import markdown as md
from benchreport.report.numbers import Mark, format_ratio, format_tolerance
from benchreport.report.sentences import listed
from benchreport.report.series.history import History, group_name
from benchreport.report.wording import amount, wording
from benchreport.results.grouping import grouped

_MOST_NAMED = 4
_FACTS = {"cpu": "CPU", "smt": "SMT", "cores": "number of cores"}
_MOST_SENTENCES = 4
_COMPARED = {
    "changed": "{who} {amounts}.",
    "same": "On average, {who} and {base} are within {tolerance} on {groups}.",
    "no-loss": "{who} loses at most {tolerance} against {base} on {groups}.",
    "inconclusive": "The runs can't tell {who} from {base} on {groups}.",
    "single-run": "With a single run behind it, {who} ÷ {base} is {ratios}.",
    "past-peak": "Results on {groups} are past the throughput peak, and left out.",
}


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

    said, facts = [], {"who": name, "base": other_name, "tolerance": format_tolerance(entry.tolerance)}
    for kind, template in _COMPARED.items():
        if ratios := by_verdict[kind]:
            every = "any group" if kind == "inconclusive" else "every group"
            facts["groups"] = every if len(ratios) == len(entry.groups) > 1 else listed(dict(ratios))
            facts["amounts"] = f"{wording(entry.metric).gets} {_amounts(entry, ratios, other_name)}"
            facts["ratios"] = listed(f"{format_ratio(ratio)}× on {label}" for label, ratio in ratios)
            said.append(template.format_map(facts))
    return " ".join(said)


def changed(history: History, changes: Sequence[Change]) -> str:
    """Changes that began at one point, against one earlier point."""
    first = changes[0]
    entry, name = first.point.entry, history.called(first.point)
    ratios = [(group_name(entry, entry.groups[each.group], entry.groups), each.ratio) for each in changes]
    what = _amounts(entry, ratios, history.called(first.before, brief=True))
    if first.confirmed_by:
        return f"A lasting change began with {name}: {what}."
    return f"{name} {wording(entry.metric).gets} {what}. The next run will show whether that lasts."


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
            more = listed(_FACTS.get(name, name) for name in names[1:])
            first = f"the {_FACTS.get(names[0], names[0])} changed from {before} to {after}"
            return f"{first}, along with the {more}" if more else first
        case "workload":
            return f"the workload differs in {listed(names)}"
        case "changed-base":
            return f"its base, {segment.origin.name}, differs in {listed(names)} from the earlier one"
        case "new-base":
            return f"its base, {segment.origin.name}, has no full result in the runs linked before it"


def _amounts(entry: SeriesEntry, ratios: Sequence[tuple[str, float]], base: str) -> str:
    """The largest first: 9% less throughput than 16 on writes and 4% more on point queries."""
    words = wording(entry.metric)
    parts: list[str] = []
    for label, ratio in sorted(ratios, key=lambda each: -max(each[1], 1 / each[1])):
        size, way, than = amount(words, ratio)
        parts.append(f"{size} {way} {words.noun}{'' if parts else f' {than} {base}'} on {label}")
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED - 1 :] = [f"smaller changes on {len(parts) - _MOST_NAMED + 1} more groups"]
    return listed(parts)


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
    posts: dict[str, dict[str, Any]] = {}
    for previous, run, following in zip(["", *runs], runs, [*runs[1:], ""], strict=False):
        own = list(dict.fromkeys(map(md.one_line, said[run] if previous else [])))
        own[_MOST_SENTENCES:] = ["The series page has the rest."] if own[_MOST_SENTENCES:] else []
        posts[run] = {"number": len(posts) + 1, "previous": previous, "next": following, "news": own}
    return posts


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
                name, base = history.called(point), history.called(before, brief=True)
                yield point.entry.run, f"{name} joins the series, linked through {base}."
            else:
                yield point.entry.run, _against(history, point, before)
            if point.new and oldest is not before and not oldest.level.parent:
                yield point.entry.run, _against(history, point, oldest)


def _when(point: Point) -> tuple[datetime, str]:
    return point.entry.date, point.entry.run


def _against(history: History, point: Point, earlier: Point) -> str:
    return compared(history.called(point), point, history.called(earlier, brief=True), earlier.level)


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
