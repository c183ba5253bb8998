"""A run as the files of a Hugo page bundle."""

import re
from collections.abc import Iterator
from typing import Any

from benchreport.analysis import analyse
from benchreport.analysis.series.entry import Entry, entry_of
from benchreport.report import markdown as md
from benchreport.report.bundle import ENTRY_FILE
from benchreport.report.card import CARD_FILE, draw_card
from benchreport.report.front_matter import front_matter, tags
from benchreport.report.glance import glance
from benchreport.report.page import Page
from benchreport.report.sections import opening, sections_of
from benchreport.report.sentences.numbers import format_ratio
from benchreport.report.sentences.spans import SectionLink, Span
from benchreport.results.model import Run, RunInfo

_DESCRIPTION_LENGTH = 240


def compose(run: Run) -> dict[str, str | bytes]:
    """Each file's content, by its path within the bundle."""
    page = Page(run, analyse(run))
    sections = sections_of(page)
    anchors = {name: page.anchor(name) for name in sections}
    contents, body = [], []
    for name, (title, write) in sections.items():
        if blocks := [block for block in write(page) if block]:
            contents.append(md.link(title, f"#{anchors[name]}"))
            body += [md.heading(2, title, anchors[name]), *blocks]
        else:
            del anchors[name]

    def linked(span: Span) -> str:
        anchor = page.targets.get(span.link) if span.link else None
        if anchor is None and isinstance(span.link, SectionLink):
            anchor = anchors.get(span.link.section)
        return md.link(md.escape(span.text), f"#{anchor}") if anchor else md.escape(span.text)

    tldr = md.bullets("".join(map(linked, sentence.spans)) for sentence in page.sentences)
    entry = entry_of(run.info, page.analysis)
    head, card = _cover(page, entry)
    blocks = [
        head,
        *_retraction(run.info),
        *opening.warnings(page),
        *([md.heading(2, "tl;dr", "tldr"), tldr] if tldr else []),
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


def _cover(page: Page, entry: Entry | None) -> tuple[str, bytes]:
    """The front matter and the social card. Those of a retracted run repeat none of its claims."""
    info, byline = page.info, opening.byline(page)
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
        if seen := glance(page.analysis):
            marks = [
                {"label": mark.label, "ratio": format_ratio(mark.ratio), "verdict": mark.verdict}
                for mark in seen.marks
            ]
            params["glance"] = {"caption": seen.caption, "marks": marks}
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
