"""A run as the files of a Hugo page bundle."""

import tomlkit

from benchreport.analysis import analyse
from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.sections import opening, sections_of
from benchreport.report.sentences.spans import SectionLink, Span
from benchreport.results.model import Run


def compose(run: Run) -> dict[str, str]:
    """Each file's text, by its path within the bundle."""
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
    blocks = [
        _front_matter(page),
        *opening.warnings(page),
        *([md.heading(2, "tl;dr", "tldr"), tldr] if tldr else []),
        "{{< notes >}}",
        md.styled(md.bullets(contents), "contents"),
        *body,
    ]
    return page.files | {"index.md": md.join(blocks) + "\n"}


def _front_matter(page: Page) -> str:
    fields = {
        "title": md.one_line(page.info.title),
        "date": page.info.date.isoformat(timespec="seconds"),
        "description": md.one_line(page.sentences[0].text) if page.sentences else "",
        "params": {"byline": [md.one_line(part) for part in opening.byline(page)]},
    }
    notice = "# Written by `benchreport post`, which overwrites it. Your own words go in notes.md, beside it."
    return f"+++\n{notice}\n{tomlkit.dumps(fields)}+++"
