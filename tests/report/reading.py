"""Finding things in a post's Markdown."""

import re


def sections(text):
    return dict(re.findall(r"^## [^\n]* \{#([\w-]+)\}\n(.*?)(?=^## |\Z)", text, re.M | re.S))


def rows(text):
    lines = (line.removeprefix("> ") for line in text.splitlines())
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| ")]


def row(text, label):
    return next(cells[1:] for cells in rows(text) if cells[0] == label)
