"""What each post of a series says is new since the one before it. The theme puts this into the post."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchreport.analysis.series.linking import Point, Segment
from benchreport.report import markdown as md
from benchreport.report.series import sentences
from benchreport.report.series.history import History, group_name

_MOST_SENTENCES = 4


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
        why = sentences.broken(segment, segment.opening)
        yield segment.first.run, f"This run can't be linked to the previous one: {why}."
    for line in segment.lines.values():
        if line[0].entry is not segment.first:
            yield line[0].entry.run, f"{line[0].member.name} is new to the series."
        runs = [list(points) for _, points in itertools.groupby(line, lambda point: point.entry.run)]
        for earlier, points in itertools.pairwise(runs):
            point = points[-1]
            if point.new and point.level.parent is earlier[-1].level:
                # The post's own tl;dr has the figures.
                name, base = history.called(point), history.called(earlier[-1])
                yield point.entry.run, f"{name} joins the series, linked through {base}."
            else:
                yield point.entry.run, _against(history, point, earlier[-1])
            if point.new and line[0] is not earlier[-1] and not line[0].level.parent:
                yield point.entry.run, _against(history, point, line[0])


def _against(history: History, point: Point, earlier: Point) -> str:
    return sentences.compared(history.called(point), point, history.called(earlier), earlier.level)


def _confirmations(history: History, segment: Segment) -> Iterator[tuple[str, str]]:
    groups = segment.first.groups
    for change in history.changes[segment]:
        if change.confirmed_by and change.confirmed_by.entry is not change.point.entry:
            kind = "gain" if (change.ratio > 1) == (segment.first.better == "higher") else "loss"
            where, name = (
                group_name(segment.first, groups[change.group], groups),
                history.called(change.point),
            )
            yield change.confirmed_by.entry.run, f"The {kind} on {where} that began with {name} has lasted."
