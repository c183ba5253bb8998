"""A run as the files of a Hugo page bundle."""

import re
from collections.abc import Iterator
from typing import Any

from benchreport.analysis import analyse
from benchreport.analysis.series.entry import SeriesEntry, entry_of
from benchreport.report import markdown as md
from benchreport.report.card import CARD_FILE, draw_card
from benchreport.report.front_matter import front_matter, tags
from benchreport.report.generated import ENTRY_FILE
from benchreport.report.glance import glance
from benchreport.report.numbers import format_ratio, plural
from benchreport.report.page import Page
from benchreport.report.sentences import CODE, SectionLink, Span
from benchreport.report.topics import registered, sections_of, tldr
from benchreport.results.model import Run, RunInfo

_DESCRIPTION_LENGTH = 240


def compose(run: Run) -> dict[str, str | bytes]:
    """Each file's content, by its path within the bundle."""
    analysis = analyse(run)
    page = Page(analysis, tldr(analysis))
    sections = sections_of(page)
    anchors = {name: page.anchor(name) for name in sections}
    contents, body = [], []
    for name, topics in sections.items():
        if blocks := [block for topic in topics for block in topic.section(page) if block]:
            title = topics[0].title
            contents.append(md.link(title, f"#{anchors[name]}"))
            body += [md.heading(2, title, anchors[name]), *blocks]
        else:
            del anchors[name]

    def linked(span: Span) -> str:
        if span.link == CODE:
            return span.text
        anchor = page.targets.get(span.link) if span.link else None
        if anchor is None and isinstance(span.link, SectionLink):
            anchor = anchors.get(span.link.section)
        return md.link(md.escape(span.text), f"#{anchor}") if anchor else md.escape(span.text)

    bullets = md.bullets("".join(map(linked, sentence.spans)) for sentence in page.sentences)
    entry = entry_of(run.info, page.analysis)
    head, card = _cover(page, entry)
    blocks = [
        head,
        *_retraction(run.info),
        *_warnings(page),
        *([md.heading(2, "tl;dr", "tldr"), bullets] if bullets else []),
        "{{< notes >}}",
        md.styled(md.bullets(contents), "contents"),
        *body,
    ]
    files: dict[str, str | bytes] = {**page.files, "index.md": md.join(blocks) + "\n", CARD_FILE: card}
    return files | ({ENTRY_FILE: entry.stored()} if entry else {})


def _retraction(info: RunInfo) -> Iterator[str]:
    if info.retraction:
        paragraphs = [
            md.escape(" ".join(part.split())) for part in re.split(r"\n\s*\n", info.retraction.reason)
        ]
        yield md.warning(
            f"Retracted on {info.retraction.date.date().isoformat()}",
            *paragraphs,
            "Don't rely on what follows. It is kept for the record.",
        )


def _cover(page: Page, entry: SeriesEntry | None) -> tuple[str, bytes]:
    """The front matter and the social card. Those of a retracted run repeat none of its claims."""
    info, byline = page.info, _byline(page)
    params: dict[str, Any] = {"byline": byline, **tags(info)}
    params["keywords"] = list(
        dict.fromkeys([*page.analysis.variants, *(t.name for t in page.analysis.tests)])
    )
    seen = None
    if info.retraction:
        description = f"Retracted: {info.retraction.reason}"
        params["retracted"] = True
    else:
        params["tldr"] = [sentence.text for sentence in page.sentences]
        description = _opening(params["tldr"][0]) if page.sentences else ""
        params["series"] = entry and entry.address
        glances = (topic.glance(page.analysis) for topic in registered())
        if seen := next(filter(None, glances), None) or glance(page.analysis):
            bars = [
                {"label": bar.label, "ratio": format_ratio(bar.ratio), "verdict": bar.verdict}
                for bar in seen.bars
            ]
            params["glance"] = {"caption": seen.caption, "marks": bars}
    return (
        front_matter(info.title, info.date, description, params, draft=info.draft),
        draw_card(info.title, " · ".join([info.date.date().isoformat(), *byline]), seen or description),
    )


def _opening(bullet: str) -> str:
    """As many whole sentences as suit a list of posts, and at least one."""
    kept, *rest = re.split(r"(?<=\.)(?<!vs\.) ", bullet)
    while rest and len(kept) + len(rest[0]) < _DESCRIPTION_LENGTH:
        kept += f" {rest.pop(0)}"
    return kept


def _byline(page: Page) -> list[str]:
    info = page.info
    tests = len({test.name for test in page.analysis.tests})
    rounds = len({row.round for row in page.run.measurements})
    parts = [plural(len(info.variants), "variant")]
    if tests:
        parts.append(plural(tests, "test"))
    if rounds > 1:
        parts.append(plural(rounds, "round" if info.schedule != "unpaired" else "repetition"))
    parts += dict.fromkeys(caveat.kind for caveat in info.notices if caveat.told == "first")
    if info.origin == "imported":
        parts.append("imported, setup unverified")
    if info.credit:
        parts.append(f"Credit: {info.credit}")
    return parts


def _warnings(page: Page) -> Iterator[str]:
    details = md.link("What is missing", "#missing")
    if not (page.analysis.values or page.analysis.study.grid.behind.any()):
        yield md.warning("This run has no results", f"Nothing was measured. {details} says why.")
    elif page.info.status in ("running", "interrupted"):
        yield md.warning("This run did not finish", f"The post covers what was measured. See {details}.")
