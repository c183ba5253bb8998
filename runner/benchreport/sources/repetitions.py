"""Naming the trials of logs, so that two share a name only if nothing shows them to be different work."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchreport.api.reader import SourceFile, Trial
from benchreport.results.grouping import grouped
from benchreport.results.model import Caveat
from benchreport.sources.locate import Located

# Deadlocks add a few percent to the statements of a transaction.
_NEAR = 1.15
_LIKE_TIME, _LIKE_WORK = 1.5, 1.02
_MOST_NAMED = 3


@dataclass(eq=False)
class PlacedTrial:
    """A trial, and where it belongs in the run."""

    located: Located
    file: SourceFile
    trial: Trial
    variant: str
    test: str
    threads: int | None
    round: int = 1
    # As text, with near values made the same.
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def cell(self) -> tuple[str, str, int | None]:
        return self.variant, self.test, self.threads


def tell_apart(trials: Sequence[PlacedTrial], warn: Callable[[str], None]) -> None:
    """Adds to a test's name what sets it apart within any one variant, for all variants alike."""
    for test, family in grouped(trials, lambda placed: placed.test).items():
        _settle(family)
        added = _by_settings(family) + _by_length(family) + _by_target(family)
        if added:
            names = list(dict.fromkeys(f'"{placed.test}"' for placed in family))
            more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
            warn(
                f"the runs of {test} differ in {', '.join(added)}, so they are not repetitions but separate "
                f"tests: {', '.join(names[:_MOST_NAMED])}{more}."
            )
    _by_position(trials)


def _settle(family: Sequence[PlacedTrial]) -> None:
    observed = defaultdict(set)
    for placed in family:
        for name, value in placed.trial.settings.items():
            if not isinstance(value, str):
                observed[name].add(value)
    labels = {name: _labels(values, _NEAR) for name, values in observed.items()}
    for placed in family:
        placed.settings = {
            name: value if isinstance(value, str) else labels[name][value]
            for name, value in (placed.trial.settings | placed.trial.facts).items()
        }


def _labels(values: Iterable[float], near: float) -> dict[float, str]:
    """Each value by the lowest that it is near."""
    labels, lowest = {}, -1.0
    for value in sorted(values):
        lowest = value if value > lowest * near else lowest
        labels[value] = f"{lowest:.0f}" if lowest >= 9.5 else f"{lowest:.2g}"
    return labels


def _by_settings(family: Sequence[PlacedTrial]) -> list[str]:
    """No more of them than it takes."""
    kinds = {(placed.variant, frozenset(placed.settings.items())): placed for placed in family}.values()
    classes = [group for group in grouped(kinds, lambda placed: placed.variant).values() if group[1:]]
    names = []
    for name in dict.fromkeys(name for group in classes for placed in group for name in placed.settings):
        parts = [part for group in classes for part in _parts(group, name)]
        if len(parts) > len(classes):
            names.append(name)
        classes = [part for part in parts if part[1:]]
        if not classes:
            break
    for placed in family:
        placed.test += "".join(
            f" {name}={placed.settings[name]}" for name in names if name in placed.settings
        )
    return names


def _parts(group: Sequence[PlacedTrial], name: str) -> Iterable[list[PlacedTrial]]:
    return grouped(group, lambda placed: placed.settings.get(name)).values()


def _by_length(family: Sequence[PlacedTrial]) -> list[str]:
    """A short warm-up is no repetition of the run after it."""
    unlike = {
        test
        for (_, test, _), cell in grouped(family, lambda placed: placed.cell).items()
        if _spread(placed.trial.seconds for placed in cell) > _LIKE_TIME
        and not 0 < _spread(placed.trial.events for placed in cell) <= _LIKE_WORK
    }
    timed = [
        (placed, placed.trial.seconds) for placed in family if placed.test in unlike and placed.trial.seconds
    ]
    labels = _labels((seconds for _, seconds in timed), _LIKE_TIME)
    for placed, seconds in timed:
        placed.test += f" seconds={labels[seconds]}"
    return ["length"] if timed else []


def _spread(values: Iterable[float | None]) -> float:
    known = [value for value in values if value]
    return max(known) / min(known) if known else 0


def _by_target(family: Sequence[PlacedTrial]) -> list[str]:
    aimed = [placed for placed in family if placed.trial.target]
    cells = grouped(aimed, lambda placed: placed.cell)
    unlike = {test for (_, test, _), cell in cells.items() if len({e.trial.target for e in cell}) > 1}
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    for placed in aimed:
        if placed.test in unlike:
            known = numbers[placed.variant]
            placed.test += f" target={known.setdefault(placed.trial.target, len(known) + 1)}"
    return ["their machine, host, port, user or path"] if unlike else []


def _by_position(trials: Sequence[PlacedTrial]) -> None:
    partial = [placed for placed in trials if placed.trial.partial and not placed.file.hints.repeats]
    counts = Counter((placed.file.name, placed.cell) for placed in partial)
    unlike = {cell[1] for (_, cell), count in counts.items() if count > 1}
    places: Counter[object] = Counter()
    for placed in partial:
        if placed.test in unlike:
            places[key := (placed.file.name, placed.cell)] += 1
            placed.test += f" #{places[key]}"
            if places[key] == 2:
                placed.file.warn(
                    f"{placed.file.name}: its runs don't show all their settings, so each is a test of its "
                    "own. If they repeat each other, pass --repeats."
                )


def unlike_settings(trials: Sequence[PlacedTrial]) -> Iterator[Caveat]:
    """Between variants a setting may be the very thing compared, so it is told and no more."""
    for test, family in grouped(trials, lambda placed: placed.test).items():
        firsts = list({placed.variant: placed for placed in reversed(family)}.values())[::-1]
        # Where one log shows less than another, what it leaves out may well be the same.
        alike = len({(bool(placed.trial.command), placed.trial.partial) for placed in firsts}) == 1
        differing = []
        for name in dict.fromkeys(name for placed in firsts for name in placed.trial.settings):
            values = _values([placed.settings for placed in firsts], name, "unset" if alike else None)
            if len(values) > 1:
                differing.append(f"{name} ({', '.join(values[:4])})")
        if differing:
            text = f"The variants were run with different settings: {', '.join(differing[:5])}."
            yield Caveat(kind="settings", text=text, test=test)


def _values(settings: Sequence[Mapping[str, str]], name: str, missing: str | None) -> list[str]:
    return list(dict.fromkeys(value for each in settings if (value := each.get(name, missing))))
