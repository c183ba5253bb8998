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
class Entry:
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


def tell_apart(entries: Sequence[Entry], warn: Callable[[str], None]) -> None:
    """Adds to a test's name what sets it apart within any one variant, for all variants alike."""
    for test, family in grouped(entries, lambda entry: entry.test).items():
        _settle(family)
        added = _by_settings(family) + _by_length(family) + _by_target(family)
        if added:
            names = list(dict.fromkeys(f'"{entry.test}"' for entry in family))
            more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
            warn(
                f"the runs of {test} differ in {', '.join(added)}, so they are not repetitions but separate "
                f"tests: {', '.join(names[:_MOST_NAMED])}{more}."
            )
    _by_position(entries)


def _settle(family: Sequence[Entry]) -> None:
    observed = defaultdict(set)
    for entry in family:
        for name, value in entry.trial.settings.items():
            if not isinstance(value, str):
                observed[name].add(value)
    labels = {name: _labels(values, _NEAR) for name, values in observed.items()}
    for entry in family:
        entry.settings = {
            name: value if isinstance(value, str) else labels[name][value]
            for name, value in (entry.trial.settings | entry.trial.facts).items()
        }


def _labels(values: Iterable[float], near: float) -> dict[float, str]:
    """Each value by the lowest that it is near."""
    labels, lowest = {}, -1.0
    for value in sorted(values):
        lowest = value if value > lowest * near else lowest
        labels[value] = f"{lowest:.0f}" if lowest >= 9.5 else f"{lowest:.2g}"
    return labels


def _by_settings(family: Sequence[Entry]) -> list[str]:
    """No more of them than it takes."""
    kinds = {(entry.variant, frozenset(entry.settings.items())): entry for entry in family}.values()
    classes = [group for group in grouped(kinds, lambda entry: entry.variant).values() if group[1:]]
    names = []
    for name in dict.fromkeys(name for group in classes for entry in group for name in entry.settings):
        parts = [part for group in classes for part in _parts(group, name)]
        if len(parts) > len(classes):
            names.append(name)
        classes = [part for part in parts if part[1:]]
        if not classes:
            break
    for entry in family:
        entry.test += "".join(f" {name}={entry.settings[name]}" for name in names if name in entry.settings)
    return names


def _parts(group: Sequence[Entry], name: str) -> Iterable[list[Entry]]:
    return grouped(group, lambda entry: entry.settings.get(name)).values()


def _by_length(family: Sequence[Entry]) -> list[str]:
    """A short warm-up is no repetition of the run after it."""
    unlike = {
        test
        for (_, test, _), cell in grouped(family, lambda entry: entry.cell).items()
        if _spread(entry.trial.seconds for entry in cell) > _LIKE_TIME
        and not 0 < _spread(entry.trial.events for entry in cell) <= _LIKE_WORK
    }
    timed = [(entry, entry.trial.seconds) for entry in family if entry.test in unlike and entry.trial.seconds]
    labels = _labels((seconds for _, seconds in timed), _LIKE_TIME)
    for entry, seconds in timed:
        entry.test += f" seconds={labels[seconds]}"
    return ["length"] if timed else []


def _spread(values: Iterable[float | None]) -> float:
    known = [value for value in values if value]
    return max(known) / min(known) if known else 0


def _by_target(family: Sequence[Entry]) -> list[str]:
    aimed = [entry for entry in family if entry.trial.target]
    cells = grouped(aimed, lambda entry: entry.cell)
    unlike = {test for (_, test, _), cell in cells.items() if len({e.trial.target for e in cell}) > 1}
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    for entry in aimed:
        if entry.test in unlike:
            known = numbers[entry.variant]
            entry.test += f" target={known.setdefault(entry.trial.target, len(known) + 1)}"
    return ["their machine, host, port, user or path"] if unlike else []


def _by_position(entries: Sequence[Entry]) -> None:
    partial = [entry for entry in entries if entry.trial.partial and not entry.file.hints.repeats]
    counts = Counter((entry.file.name, entry.cell) for entry in partial)
    unlike = {cell[1] for (_, cell), count in counts.items() if count > 1}
    places: Counter[object] = Counter()
    for entry in partial:
        if entry.test in unlike:
            places[key := (entry.file.name, entry.cell)] += 1
            entry.test += f" #{places[key]}"
            if places[key] == 2:
                entry.file.warn(
                    f"{entry.file.name}: its runs don't show all their settings, so each is a test of its "
                    "own. If they repeat each other, pass --repeats."
                )


def unlike_settings(entries: Sequence[Entry]) -> Iterator[Caveat]:
    """Between variants a setting may be the very thing compared, so it is told and no more."""
    for test, family in grouped(entries, lambda entry: entry.test).items():
        firsts = list({entry.variant: entry for entry in reversed(family)}.values())[::-1]
        # Where one log shows less than another, what it leaves out may well be the same.
        alike = len({(bool(entry.trial.command), entry.trial.partial) for entry in firsts}) == 1
        differing = []
        for name in dict.fromkeys(name for entry in firsts for name in entry.trial.settings):
            values = _values([entry.settings for entry in firsts], name, "unset" if alike else None)
            if len(values) > 1:
                differing.append(f"{name} ({', '.join(values[:4])})")
        if differing:
            text = f"The variants were run with different settings: {', '.join(differing[:5])}."
            yield Caveat(kind="settings", text=text, test=test)


def _values(settings: Sequence[Mapping[str, str]], name: str, missing: str | None) -> list[str]:
    return list(dict.fromkeys(value for each in settings if (value := each.get(name, missing))))
