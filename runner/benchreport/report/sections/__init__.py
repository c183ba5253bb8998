"""A post's sections. Each returns blocks of Markdown, or none when it has nothing to say."""

from collections.abc import Callable, Iterable

from benchreport.analysis.findings import Memory, OutOfMemory
from benchreport.report.page import Page
from benchreport.report.sections import (
    after_writes,
    changes,
    efficiency,
    factors,
    memory,
    missing,
    other_metrics,
    reproduce,
    resources,
    results,
    scaling,
    setup,
    stalls,
    summary,
)

Sections = dict[str, tuple[str, Callable[[Page], Iterable[str]]]]

# By anchor, in the usual order of the page.
_SECTIONS: Sections = {
    "results": ("Results", results.write),
    "second-base": ("Second base", results.write_second_base),
    "largest-changes": ("Largest changes", changes.write),
    "summary": ("Summary statistics", summary.write),
    "factors": ("Factors", factors.write),
    "efficiency": ("Why: efficiency", efficiency.write),
    "after-writes": ("Reads after writes", after_writes.write),
    "scaling": ("Scaling", scaling.write),
    "stalls": ("Stalls", stalls.write),
    "memory": ("Memory", memory.write),
    "resources": ("Disk and loading", resources.write),
    "other-metrics": ("Other measurements", other_metrics.write),
    "missing": ("What is missing", missing.write),
    "setup": ("Setup", setup.write),
    "reproduce": ("Reproduce", reproduce.write),
}


def sections_of(page: Page) -> Sections:
    names, findings = list(_SECTIONS), page.analysis.findings
    if summary.leads(page):
        names.remove("summary")
        names.insert(0, "summary")
    # Memory comes first if the tl;dr opens with it, and after the ratios if the tl;dr speaks of it.
    if told := [index for index, each in enumerate(findings) if isinstance(each, Memory | OutOfMemory)]:
        names.remove("memory")
        names.insert(names.index("factors") if told[0] else 0, "memory")
    return {name: _SECTIONS[name] for name in names}
