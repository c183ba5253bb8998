"""What the theme knows of a page without reading it: for lists, tags, the feed and search."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import tomlkit

from benchreport.analysis import Analysis
from benchreport.report import markdown as md
from benchreport.results.writer import slug

_BANNER = "# Written by `benchreport post`, which overwrites it. Your own words go in notes.md, beside it."


def front_matter(
    title: str, date: datetime, description: str, params: Mapping[str, Any], *, draft: bool = False
) -> str:
    fields = {"title": title, "date": date.isoformat(timespec="seconds"), "description": description}
    return f"+++\n{_BANNER}\n{tomlkit.dumps(_plain({**fields, 'draft': draft, 'params': params}))}+++"


def tags(analysis: Analysis) -> dict[str, list[str]]:
    """By taxonomy. A tag is part of an address, so it is a slug."""

    def slugs(names: Iterable[str | None]) -> list[str]:
        return list(dict.fromkeys(filter(None, (slug(name or "") for name in names))))

    info = analysis.run.info
    varied = [name for name in info.declared.factors if len({v.factors.get(name) for v in info.variants}) > 1]
    releases = len({v.facts.get("engine") for v in info.variants}) < len(
        {v.facts.get("version") for v in info.variants}
    )
    return {
        "subjects": slugs(
            [*(info.declared.factor(name).subject for name in varied), "release" if releases else None]
        ),
        "engines": slugs(variant.facts.get("engine") for variant in info.variants),
        "runners": slugs([info.runner, "imported" if info.origin == "imported" else None]),
        "hosts": slugs(variant.host for variant in info.variants),
    }


def _plain(value: Any) -> Any:
    """With text on one line, and without what is unset."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item or key == "description"}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return md.one_line(value) if isinstance(value, str) else value
