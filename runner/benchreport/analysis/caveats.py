"""What a reader must know before trusting the numbers: what is missing, and what may have bent the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from benchreport.analysis.findings import (
    Adjusted,
    Caveat,
    Gap,
    Missing,
    Noticed,
    Remark,
    Residence,
    SingleRuns,
    Stalling,
    Trained,
    Unasked,
    Unmatched,
    Unpaired,
)
from benchreport.analysis.grid import Flags
from benchreport.analysis.model import Analysis
from benchreport.analysis.study import Study
from benchreport.results import model


def find_missing(study: Study, analysis: Analysis) -> Missing | None:
    info, grid = study.info, study.grid

    def names(flags: Flags) -> tuple[str, ...]:
        return _distinct(grid.tests[row].name for row in np.flatnonzero(flags))

    # What the kernel's kills alone took away is told with them.
    killed = {failure.variant for failure in info.failures if failure.kind == "memory"}
    gaps = []
    for variant, values, withheld in zip(grid.variants, grid.of(grid.metric), grid.withheld, strict=True):
        failures = [each for each in info.failures if each.variant == variant and each.kind != "memory"]
        broken = [each for each in failures if each.kind == "check" and each.test in names(withheld)]
        causes = [each.cause for each in failures if each not in broken] + [each.cause for each in broken]
        if variant in killed and not causes and not (values <= 0).any():
            continue
        rounds = (~np.isnan(values)).sum(axis=1)
        # Imported repetitions come in any number; only a plan can be fallen short of.
        planned = info.rounds if causes or info.status in ("running", "interrupted") else 0
        gap = Gap(
            variant,
            nothing=not rounds.any() and not withheld.any(),
            absent=names((rounds == 0) & ~withheld),
            short=names((rounds > 0) & (rounds < planned)),
            zero=names((values <= 0).any(axis=1)),
            cause=causes[0] if causes else None,
            withheld=names(withheld),
        )
        if gap.nothing or gap.absent or gap.short or gap.zero or gap.cause:
            gaps.append(gap)
    cells = tuple(index for index, cell in enumerate(analysis.cells) if cell.verdict == "unavailable")
    gaps.sort(key=lambda gap: (not gap.cause, not gap.nothing))
    unfinished = info.status in ("running", "interrupted")
    unexplained = not killed and (cells or info.status == "partial")
    return Missing(info.status, tuple(gaps), cells) if gaps or unfinished or unexplained else None


def find_remarks(caveats: Iterable[model.Caveat]) -> list[Remark]:
    texts = _distinct(caveat.text for caveat in caveats)
    return [Remark(text) for text in texts if text.strip()]


def find_caveats(study: Study, analysis: Analysis) -> Iterator[Caveat]:
    info = study.info
    single = tuple(index for index, cell in enumerate(analysis.cells) if cell.verdict == "single-run")
    repeated = any(cell.low is not None for cell in analysis.cells)
    if single:
        yield SingleRuns(single, everything=not repeated)
    compared = {name for each in analysis.comparisons for name in (each.variant, each.base)}
    if compared and (unmatched := tuple(name for name in analysis.variants if name not in compared)):
        yield Unmatched(unmatched)
    if known := tuple(each for each in analysis.differences if each.kind != "setting"):
        yield Unasked(known)

    by_kind: dict[str, list[model.Caveat]] = defaultdict(list)
    for notice in info.notices:
        if notice.told in ("early", "last") and notice.kind != model.AUTHOR:
            by_kind[notice.kind].append(notice)
    unpaired = any("unpaired" in schedules for schedules in study.grid.schedules.values())
    if repeated and unpaired and model.APART not in by_kind:
        yield Unpaired()
    for kind, notices in by_kind.items():
        variants, tests = _distinct(n.variant for n in notices), _distinct(n.test for n in notices)
        texts, first = _distinct(n.text for n in notices), notices[0]
        yield Noticed(kind, texts, variants, tests, first.told == "early", first.summary)
    if analysis.stalls:
        yield Stalling(tuple(analysis.stalls))
    if adjusted := _distinct(check.name for check in info.checks if check.status == "adjusted"):
        yield Adjusted(adjusted)
    if workloads := _distinct(each.facts.get(each.build.training) for each in info.variants if each.build):
        yield Trained(workloads)
    if analysis.storage:
        yield Residence(tuple(analysis.storage))


def _distinct(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name)
