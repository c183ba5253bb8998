"""A post's sections. Each returns blocks of Markdown, or none when it has nothing to say."""

from collections.abc import Callable, Iterable

from benchreport.report.page import Page
from benchreport.report.sections import (
    after_writes,
    changes,
    efficiency,
    factors,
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

# By anchor, in the order of the page.
SECTIONS: dict[str, tuple[str, Callable[[Page], Iterable[str]]]] = {
    "results": ("Results", results.write),
    "second-base": ("Second base", results.write_second_base),
    "largest-changes": ("Largest changes", changes.write),
    "summary": ("Summary statistics", summary.write),
    "factors": ("Factors", factors.write),
    "efficiency": ("Why: efficiency", efficiency.write),
    "after-writes": ("Reads after writes", after_writes.write),
    "scaling": ("Scaling", scaling.write),
    "stalls": ("Stalls", stalls.write),
    "resources": ("Memory and disk", resources.write),
    "other-metrics": ("Other measurements", other_metrics.write),
    "missing": ("What is missing", missing.write),
    "setup": ("Setup", setup.write),
    "reproduce": ("Reproduce", reproduce.write),
}
