"""Which cells of a run to profile, or to look into in another way."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from benchreport.api import InputError, suggest
from benchreport.results.metrics import is_about_time
from benchreport.results.model import Run

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell

_MOST_TESTS = _MOST_VARIANTS = 3
# Any of these shows that a process was ours to see. A brief program has only its CPU time.
_SEEN = ("peak_rss_mib", "cpu_seconds")


def _comparable_cells(run: Run) -> "list[Cell]":
    """Those against the first base whose processes benchreport can see."""
    from benchreport.analysis import analyse

    seen = {(row.variant, row.test, row.threads) for row in run.measurements if row.metric in _SEEN}
    analysis = analyse(run)
    cells = (analysis.cells[index] for each in analysis.comparisons if not each.rank for index in each.cells)
    return [
        cell
        for cell in cells
        if cell.ratio and {(name, cell.test, cell.threads) for name in (cell.variant, cell.base)} <= seen
    ]


def left_to_explain(run: Run, mode: str) -> "list[Cell]":
    """What a run whose `profile` is "auto" or "all" ends by profiling."""
    if len(run.info.variants) < 2 or not run.measurements:
        return []
    if mode == "auto" and (run.info.rounds < 2 or not is_about_time(run.info.metrics[run.info.metric].unit)):
        return []
    cells = _comparable_cells(run)
    if mode == "auto":
        cells = _largest([cell for cell in cells if cell.verdict in ("better", "worse")])
    done = {(each.variant, each.base, each.test, each.threads) for each in run.profiles}
    return [cell for cell in cells if (cell.variant, cell.base, cell.test, cell.threads) not in done]


def largest_changes(run: Run, tests: Collection[tuple[str, int | None]]) -> "list[Cell]":
    cells = [cell for cell in _comparable_cells(run) if (cell.test, cell.threads) in tests]
    return _largest([cell for cell in cells if cell.verdict in ("better", "worse")])


def asked_for(run: Run, tests: Collection[str], variants: Collection[str]) -> "list[Cell]":
    """With neither tests nor variants: the largest changes, and the settled ones if there are any."""
    known = {
        "test": [each.name for each in run.info.tests],
        "variant": [each.name for each in run.info.variants],
    }
    for kind, names in (("test", tests), ("variant", variants)):
        for name in set(names) - set(known[kind]):
            raise InputError(f'data/{run.info.name} has no {kind} "{name}". {suggest(name, known[kind])}')
    cells = _comparable_cells(run) if len(run.info.variants) > 1 and run.measurements else []
    if not (tests or variants):
        cells = _largest([cell for cell in cells if cell.verdict in ("better", "worse")] or cells)
    # Every profile has its base, so naming that alone leaves the rest open.
    others = set(variants) - {cell.base for cell in cells}
    if not (
        cells := [c for c in cells if c.test in (tests or [c.test]) and c.variant in (others or [c.variant])]
    ):
        raise InputError(
            f"data/{run.info.name} has nothing to profile there. That takes a result of a variant and of its "
            "base, from processes that benchreport started."
        )
    return cells


def _largest(cells: "Sequence[Cell]") -> "list[Cell]":
    """The worst loss, and the large changes of a few tests and variants."""
    from benchreport.analysis.model import LARGE, beyond, size

    ranked = sorted((cell for cell in cells if not cell.past_peak), key=lambda cell: -size(cell))
    worst = [cell for cell in ranked if cell.verdict == "worse"][:1]
    chosen: list[Cell] = []
    for cell in dict.fromkeys([*worst, *ranked[:1], *(each for each in ranked if beyond(each, LARGE))]):
        tests = {(each.test, each.threads) for each in [*chosen, cell]}
        once_each = len(tests) == len({name for name, _ in tests}) <= _MOST_TESTS
        if once_each and len({each.variant for each in [*chosen, cell]}) <= _MOST_VARIANTS:
            chosen.append(cell)
    return chosen
