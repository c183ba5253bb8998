"""A series as the files of a Hugo page bundle."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from benchreport.analysis.series.entry import SeriesEntry
from benchreport.analysis.series.linking import Change, Point, Segment
from benchreport.report import markdown as md
from benchreport.report.card import CARD_FILE, draw_card
from benchreport.report.charts import COLOURS
from benchreport.report.charts.drawing import render
from benchreport.report.front_matter import front_matter
from benchreport.report.matrix import ShownRatio
from benchreport.report.numbers import plural
from benchreport.report.series import sentences
from benchreport.report.series.chart import Dot, TrendChart
from benchreport.report.series.history import SHOWN_STEPS, GroupKey, History, group_title, name_of
from benchreport.report.wording import wording
from benchreport.results.csv_format import records_csv
from benchreport.results.grouping import grouped
from benchreport.results.migration import implied_product
from benchreport.results.writer import slug

_MOST_LINES, _MOST_CHANGES = 3, 3
_COLUMNS = ("segment", "run", "variant", "against", "group", "threads", "ratio", "low", "high", "change")


def compose(entries: Sequence[SeriesEntry]) -> dict[str, str | bytes]:
    """Each file's content, by its path within the bundle."""
    history = History(entries)
    latest = max(history.entries or entries, key=lambda entry: (entry.date, entry.run))
    files: dict[str, str | bytes] = {}
    summary = [md.one_line(sentence) for sentence in _summary(history)]
    byline = [plural(len(history.entries), "run")]
    head = front_matter(
        latest.series, latest.date, summary[0], {"byline": byline, "keywords": _keywords(entries)}
    )
    blocks = [head, md.heading(2, "tl;dr", "tldr"), md.bullets(map(md.escape, summary)), "{{< notes >}}"]
    if history.segments:
        blocks += [*_charts(history, files), *_changes(history), *_tables(history)]
        files["series.csv"] = records_csv(_COLUMNS, _records(history))
        blocks.append(f"{md.link('series.csv', 'series.csv')} has every point, interval and change.")
    index, cells, _ = md.lift_cells(md.join(blocks) + "\n", {})
    files["posts.json"] = _one_a_line(sentences.news(history))
    files[CARD_FILE] = draw_card(latest.series, f"A series of {byline[0]}", summary[0])
    return {**files, **cells, "index.md": index}


def _keywords(entries: Sequence[SeriesEntry]) -> list[str]:
    """For search. The page itself calls a release "17", where a reader types "PostgreSQL 17"."""
    facts = (member.identity for entry in entries for members in entry.slices for member in members)
    return sorted(
        {f"{implied_product(f['engine'])} {f['version']}" for f in facts if {"engine", "version"} <= f.keys()}
    )


def _one_a_line(posts: Mapping[str, object]) -> str:
    """So that a new run is a small diff."""
    lines = (json.dumps({run: post}, ensure_ascii=False)[1:-1] for run, post in posts.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _summary(history: History) -> Iterator[str]:
    if not history.segments:
        yield "No run of this series has results that stand."
        return
    latest = {segment: max(point.entry.date for point in segment.points) for segment in history.segments}
    newest = max(latest.values())
    current = [segment for segment, date in latest.items() if date == newest]
    ends = [(segment, line[-1]) for segment in current for line in segment.lines.values()]
    for segment, point in ends[:_MOST_LINES]:
        if not point.level.parent:  # the base is listed last
            point = segment.lines[point.line][0]
        origin = point.level
        while origin.parent:
            origin = origin.parent
        yield sentences.compared(history.called(point), point, name_of(segment.origin).own, origin)
    if len(ends) > _MOST_LINES:
        yield f"The table has {plural(len(ends) - _MOST_LINES, 'more variant')}."
    changes = [told for segment in current for told in _together(history.changes[segment])]
    if any(len(line) > 2 for segment in current for line in segment.lines.values()):
        yield from (sentences.changed(history, told) for told in changes[::-1][:_MOST_CHANGES])
        if not changes:
            yield "No lasting change has been shown along these runs."
    for segment in current[:1]:
        if segment.opening:
            why = sentences.broken(segment, segment.opening)
            yield f"These figures start with the run of {history.when(segment.first)}, after a break: {why}."
    earlier = (c for s in history.segments if s not in current for c in history.changes[s] if c.confirmed_by)
    if count := len(_together(list(earlier))):
        yield f"Runs that aren't linked to these show {plural(count, 'lasting change')}, listed below."


def _together(changes: Sequence[Change]) -> list[list[Change]]:
    def place(change: Change) -> tuple[object, ...]:
        return change.point.level, change.before.level, change.confirmed_by is None

    return list(grouped(changes, place).values())


def _charts(history: History, files: dict[str, str | bytes]) -> Iterator[str]:
    shown = history.shown()
    holders = {key: segment.first for segment in shown for key in segment.first.groups}
    groups = list(holders)
    metrics = {segment.first.metric: segment.first.better for segment in shown}
    subject = md.names(wording(each).noun for each in metrics)
    yield md.heading(2, "Across releases", "trends")
    origin = md.escape(next(iter(shown)).origin.name)
    yield (
        f"Each point is a group's geometric mean of {subject}, relative to {origin}. Runs are linked "
        "through a base that an earlier run measured, so each link widens the interval."
        + (" After a break, a new base is 1." if len(shown) > 1 else "")
    )
    if sum(map(len, shown.values())) < sum(len(segment.points) for segment in history.segments):
        yield md.aside(f"Charts and tables show the latest {SHOWN_STEPS} steps.")
    lines = list(dict.fromkeys(point.line for points in shown.values() for point in points))
    key_text = "Whiskers are intervals, and the scale is logarithmic."
    if len(lines) > len(COLOURS):
        key_text += f" The first {len(COLOURS)} of {len(lines)} variants are drawn."
    if len(directions := set(metrics.values())) == 1:
        key_text = f"{directions.pop().capitalize()} is better. {key_text}"
    for number, key in enumerate(groups, 1):
        title = group_title(holders[key], key, groups)
        anchor = f"{number}-{slug(key[0]) or 'tests'}"
        if (chart := _chart(history, shown, key, lines[: len(COLOURS)])).dots:
            files |= {f"charts/{anchor}{suffix}": text for suffix, text in render(chart).items()}
            yield md.heading(3, title, f"trend-{anchor}")
            yield f"![{md.escape(title)}. {key_text}{chart.rings}](charts/{anchor}.svg)"


def _chart(
    history: History, shown: dict[Segment, list[Point]], key: GroupKey, lines: list[str]
) -> TrendChart:
    ticks: list[str | None] = []
    dots = []
    for number, (segment, points) in enumerate(shown.items()):
        if key not in segment.first.groups:
            continue
        group = segment.first.groups.index(key)
        changes = {(c.point.line, c.point.step): c for c in history.changes[segment] if c.group == group}
        ticks += [None] if ticks else []
        for step in grouped(points, lambda point: point.step).values():
            for point in (point for point in step if point.line in lines):
                names = point.line, history.called(point), segment.origin.name
                dot = Dot(len(ticks), number, *names, _estimate(point, group))
                if change := changes.get((point.line, point.step)):
                    dot = dot._replace(change=change.ratio, lasting=change.confirmed_by is not None)
                dots.append(dot)
            ticks.append(history.tick(step))
    return TrendChart(ticks, lines, dots)


def _estimate(point: Point, group: int) -> ShownRatio:
    if not point.level.parent:
        return ShownRatio(1.0, verdict="same")
    total = point.level.totals[group].judge(point.entry.better, point.entry.tolerance)
    return ShownRatio(
        *total[:3], sentences.mark_in_series(total, point.entry), point.level.ratios[group].past_peak
    )


def _changes(history: History) -> Iterator[str]:
    every = (told for changes in history.changes.values() for told in _together(changes))
    if lasting := [told for told in every if told[0].confirmed_by]:
        yield md.heading(2, "Lasting changes", "changes")
        yield md.bullets(
            f"{md.escape(sentences.changed(history, told))} {_to_post('The post', told[0].point.entry)}"
            for told in lasting
        )


def _tables(history: History) -> Iterator[str]:
    yield md.heading(2, "Ratios", "ratios")
    for segment, points in history.shown().items():
        groups = segment.first.groups
        if opening := segment.opening:
            pair = (_to_post(md.escape(each.title), each) for each in (segment.first, opening.previous))
            why = md.escape(sentences.broken(segment, opening))
            yield md.warning("Break", f"{' is not linked to '.join(pair)}: {why}.")
        rows = []
        for point in points:
            name = md.Figure(_to_post(md.escape(history.called(point, brief=True)), point.entry))
            rows.append([name, *(_estimate(point, group).markdown for group in range(len(groups)))])
        titles = (group_title(segment.first, key, groups) for key in groups)
        yield md.table([f"Against {segment.origin.name}", *titles], rows, styles=["ratios"])
    yield md.aside(
        "▲ better, ▼ worse, ? can't tell, † past the throughput peak. Each ratio has its interval below it."
    )


def _to_post(text: str, entry: SeriesEntry) -> str:
    return md.link(text, f"/posts/{quote(entry.run, errors='replace')}/")


def _records(history: History) -> Iterator[Sequence[object]]:
    for number, segment in enumerate(history.segments, 1):
        changes = {
            (change.point.line, change.point.step, change.group): "lasting" if change.confirmed_by else "new"
            for change in history.changes[segment]
        }
        for point, (group, key) in itertools.product(segment.points, enumerate(segment.first.groups)):
            names = point.entry.run, point.member.name, segment.origin.name
            change = changes.get((point.line, point.step, group))
            yield [number, *names, *key, *_estimate(point, group)[:3], change]
