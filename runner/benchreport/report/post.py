"""A run as the files of a Hugo page bundle."""

from collections.abc import Iterator
from typing import Any

from benchreport.analysis import analyse
from benchreport.analysis.order import by_base
from benchreport.analysis.series.entry import entry_of
from benchreport.report import markdown as md
from benchreport.report.amended import as_told
from benchreport.report.card import CARD_FILE
from benchreport.report.cover import cover
from benchreport.report.downloads import list_stacks
from benchreport.report.generated import ENTRY_FILE
from benchreport.report.glance import glance, losses, second_losses
from benchreport.report.page import Page
from benchreport.report.retraction import notice
from benchreport.report.sentences import CODE, SectionLink, Span
from benchreport.report.tally import tally_of
from benchreport.report.topics import findings, registered, sections_of
from benchreport.report.topics.failed_work import failure_losses
from benchreport.report.topics.latency import tail_losses
from benchreport.report.topics.missing import is_only_out_of_time
from benchreport.report.topics.verdict import find_tallies
from benchreport.results.grouping import grouped
from benchreport.results.model import Run


def compose(stored: Run) -> dict[str, str | bytes]:
    """Each file's content, by its path within the bundle."""
    run = as_told(stored)
    analysis = analyse(run)
    told, more = findings(analysis)
    page = Page(analysis, told)
    sections = sections_of(page)
    anchors = {name: page.anchor(name) for name in sections}
    contents, body = [], []
    for name, topics in sections.items():
        if blocks := [block for topic in topics for block in topic.section(page) if block]:
            title = topics[0].title
            contents.append(md.link(title, f"#{anchors[name]}"))
            body += [md.heading(2, title, anchors[name]), *blocks]
            page.targets.setdefault(SectionLink(name), anchors[name])

    cited = grouped((span for each in (*told, *more) for span in each.spans), lambda span: span.link)
    quotes = {
        link: " ".join(dict.fromkeys(span.text for span in spans)) for link, spans in cited.items() if link
    }
    text, data, ids = md.lift_cells(md.join(body), quotes)

    def linked(span: Span) -> str:
        if span.link == CODE:
            return span.text
        anchor = (ids.get(span.link) or page.targets.get(span.link)) if span.link else None
        return md.link(md.escape(span.text), f"#{anchor}") if anchor else md.escape(span.text)

    bullets, rest = (md.bullets("".join(map(linked, each.spans)) for each in part) for part in (told, more))
    entry = entry_of(stored.info, analysis if run is stored else analyse(stored))
    head, card = cover(analysis, entry, _claims(page))
    blocks = [
        head,
        notice(run.info.retraction) if run.info.retraction else "",
        *_warnings(page),
        md.heading(2, "tl;dr", "tldr"),
        bullets,
        "{{< notes >}}",
        md.fold("More findings", rest) if rest else "",
        md.styled(md.bullets(contents), "contents"),
        text,
    ]
    files: dict[str, str | bytes] = {
        **page.files,
        **data,
        **list_stacks(page.stacks, run, stored.info),
        "index.md": md.join(blocks) + "\n",
        CARD_FILE: card,
    }
    return files | ({ENTRY_FILE: entry.stored()} if entry else {})


def _claims(page: Page) -> dict[str, Any]:
    """What lists, the feed and the card say of a post that stands."""
    tallies = find_tallies(page.analysis)
    second = second_losses(page.analysis, [tally_of(page.analysis, c) for c in by_base(page.analysis)[1]])
    lost = losses(page.analysis, tallies), second, tail_losses(page.analysis), failure_losses(page.analysis)
    claims: dict[str, Any] = {
        "tldr": [sentence.text for sentence in page.sentences],
        "losses": " ".join(filter(None, lost)),
    }
    glances = (topic.glance(page.analysis) for topic in registered())
    if seen := next(filter(None, glances), None) or glance(page.analysis, tallies):
        fields = ("label", "figure", "remark", "verdict")
        marks = [{name: getattr(bar, name) for name in fields} for bar in seen.bars]
        claims["glance"] = {"caption": seen.caption, "marks": marks}
    return claims


def _warnings(page: Page) -> Iterator[str]:
    details = md.link("What is missing", "#missing")
    if not (page.analysis.values or page.analysis.study.grid.behind.any()):
        yield md.warning("This run has no results", f"Nothing was measured. {details} says why.")
    elif page.info.status in ("running", "interrupted") and not is_only_out_of_time(page.run):
        yield md.warning("This run did not finish", f"The post covers what was measured. See {details}.")
