"""Whether the workload was cached or IO-bound, from the reads that were measured."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.grid import mean
from benchreport.report import markdown as md
from benchreport.report.numbers import format_value
from benchreport.report.page import Page
from benchreport.report.sentences import SectionLink, Span, all_called, joined, sentence, text
from benchreport.report.topic import Place, Said
from benchreport.report.topics.efficiency import NEGLIGIBLE, beyond_trickle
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
            cached = middle < NEGLIGIBLE["read_kib_per_op"] and np.nanmax(counted) < _IO_BOUND_KIB
            storage.append(Storage(variant, "cached" if cached else "mixed", typical))
    return storage


def tell(analysis: Analysis) -> Said:
    kinds = grouped(_storage(analysis), lambda each: _KINDS[each.kind])
    parts = [
        text(
            Span(kind, STORAGE),
            text(" on ", all_called(analysis, [each.variant for each in same], 3)) if len(kinds) > 1 else "",
        )
        for kind, same in kinds.items()
    ]
    # That it was cached is no news.
    if parts and list(kinds) != ["cached"]:
        yield (
            Place.CAVEAT if len(kinds) > 1 else Place.DETAIL,
            sentence("caveat", text("The workload was ", joined(parts, ", but "), ".")),
        )


def write(page: Page) -> Iterator[str]:
    by_kind = grouped(_storage(page.analysis), lambda storage: storage.kind)
    for kind, members in by_kind.items():
        who = (
            "Every variant"
            if len(members) == len(page.info.variants) > 1
            else md.names(m.variant for m in members)
        )
        verb = "were" if 1 < len(members) < len(page.info.variants) else "was"
        reads = sorted(member.read_kib_per_op for member in members)
        amount = "–".join(dict.fromkeys(map(format_value, (reads[0], reads[-1]))))
        amount = "nothing" if amount == "0" else f"{amount} KiB an operation"
        yield f"{who} {verb} **{_KINDS[kind]}**: the median test read {amount} from storage."
