"""Whether the workload was cached or IO-bound, from the reads that were measured."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.grid import mean
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, found
from benchreport.report.numbers import format_value
from benchreport.report.page import Page, whom
from benchreport.report.sentences import SectionLink, Span, Who
from benchreport.report.topics.efficiency import COSTS, beyond_trickle
from benchreport.results.grouping import grouped

# About one page from storage in ten operations.
_IO_BOUND_KIB = 1.0
_MOST_TESTS = 0.6
STORAGE = SectionLink("storage")
_KINDS = {"cached": "cached", "mixed": "partly cached", "io-bound": "IO-bound"}


class Storage(NamedTuple):
    """Whether a variant's read tests went to storage, from measured reads."""

    variant: str
    kind: Literal["cached", "mixed", "io-bound"]
    read_kib_per_op: float  # the median over those tests


def _storage(analysis: Analysis) -> list[Storage]:
    grid, role = analysis.study.grid, analysis.declared.test
    # Only a database has a cache that its workload may or may not fit.
    if not grid.has("read_kib_per_op") or not grid.has("qps"):
        return []
    reads = [row for row, test in enumerate(grid.tests) if not role(test.name).changes_data]
    reads = reads or list(range(len(grid.tests)))
    storage = []
    amounts, material = mean(grid.of("read_kib_per_op")), beyond_trickle(grid, "read_kib_per_op")
    for variant, read, counted in zip(grid.variants, amounts[:, reads], material[:, reads], strict=True):
        if np.isnan(read).all():
            continue
        typical, middle = float(np.nanmedian(read)), np.nanmedian(counted)
        if (counted >= _IO_BOUND_KIB).sum() >= _MOST_TESTS * (~np.isnan(counted)).sum():
            storage.append(Storage(variant, "io-bound", typical))
        else:
            cached = middle < COSTS["read_kib_per_op"].negligible and np.nanmax(counted) < _IO_BOUND_KIB
            storage.append(Storage(variant, "cached" if cached else "mixed", typical))
    return storage


def find(analysis: Analysis) -> Iterator[Finding]:
    kinds = grouped(_storage(analysis), lambda each: each.kind)
    parts = [
        {"how": Span(_KINDS[kind], STORAGE), "who": Who(each.variant for each in same)}
        for kind, same in kinds.items()
    ]
    if parts[1:]:
        said = "The workload was {first:{how} in {who}}, but {rest:{how} in {who}}."
        yield found("caveat", Place.CAVEAT, said, first=parts[:1], rest=parts[1:])
    elif parts and "cached" not in kinds:  # which is no news
        yield found("caveat", Place.DETAIL, "The workload was {parts:{how}}.", parts=parts)


def write(page: Page) -> Iterator[str]:
    for kind, same in grouped(_storage(page.analysis), lambda storage: storage.kind).items():
        reads = sorted(each.read_kib_per_op for each in same)
        amount = "–".join(dict.fromkeys(map(format_value, (reads[0], reads[-1]))))
        read = f"{amount} KiB an operation" if reads[-1] else "nothing"
        who = md.escape(whom(page, (each.variant for each in same)))
        yield f"The workload was **{_KINDS[kind]}** in {who}: the median test read {read} from storage."
