"""Finding things in a post's Markdown."""

import re

FOLDED = re.compile(r"^> \[!NOTE\]- (.*)\n((?:>.*\n)*)\{#([\w-]+) \.section\}", re.M)


def sections(text):
    return dict(re.findall(r"^## [^\n]* \{#([\w-]+)\}\n(.*?)(?=^## |\Z)", unfolded(text), re.M | re.S))


def folded(text):
    """The anchors of the sections that are closed."""
    return [found[3] for found in FOLDED.finditer(text)]


def unfolded(text):
    """With each closed section written as an open one."""
    return FOLDED.sub(
        lambda found: f"## {found[1]} {{#{found[3]}}}\n{re.sub('(?m)^> ?', '', found[2])}", text
    )


def rows(text):
    lines = (line.removeprefix("> ") for line in text.splitlines())
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| ")]


def row(text, label):
    return next(cells[1:] for cells in rows(text) if cells[0] == label)
