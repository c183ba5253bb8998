"""What the names around a trial say: of its file, its folder, its settings and the heading above it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from benchreport.api.reader import SourceFile
from benchreport.results.grouping import grouped
from benchreport.sources.order import age, without_counters
from benchreport.sources.repetitions import PlacedTrial

_HEADING = re.compile(r"(#{1,6}) +(\S.{0,100})|(?:={3,80}|\*{3,80}|-{3,80}) +(\w.{0,100}?) +[=*-]{3,80}")
# A root prompt, or a comment in a script, looks like a heading.
_COMMAND = re.compile(r"bench|\b(fio|go|hyperfine|vmstat|iostat)\b|[$|;]| --?\w")
_SOFTWARE = {"commit", "revision", "rev", "branch", "tag", "version", "release", "toolchain", "variant"}


def apply_sides(trials: Sequence[PlacedTrial]) -> None:
    """In a lone file, a setting that says which software ran makes the variants, and no tests."""
    shown = {placed: placed.trial.settings | placed.trial.facts for placed in trials}
    good = [placed for placed in trials if not placed.trial.fault]
    for name in dict.fromkeys(name for placed in good for name in shown[placed]):
        values = [*dict.fromkeys(str(shown[placed].get(name, "")) for placed in good)]
        pairs = {(placed.test, shown[placed].get(name)) for placed in good}
        share_a_test = len(pairs) > len({placed.test for placed in good})
        if all(values) and share_a_test and (name in _SOFTWARE or sorted(map(age, values)) == [-1, 1]):
            variant = values[0]
            for placed in trials:
                # One that failed may not show it.
                placed.variant = variant = str(shown[placed].get(name, variant))
                placed.trial.settings.pop(name, None)
            return


def apply_headings(trials: Sequence[PlacedTrial], *, as_variants: bool, warn: Callable[[str], None]) -> None:
    """Runs under different headings are not repetitions."""
    paths: dict[PlacedTrial, tuple[str, ...]] = {}
    for own in grouped(trials, lambda placed: placed.file.name).values():
        if not own[0].file.hints.repeats and len({placed.cell for placed in own}) < len(own):
            paths |= zip(own, _headings_above(own[0].file, [each.trial.line for each in own]), strict=True)
    cells = grouped(paths, lambda placed: (placed.file.name, placed.cell)).values()
    levels = [n for n in range(7) if any(len({paths[each][n] for each in cell}) > 1 for cell in cells)]
    if not levels:
        return
    for placed, path in paths.items():
        label = " ".join(filter(None, (path[level] for level in levels)))
        if as_variants:
            placed.variant = label or placed.variant
        else:
            placed.test = f"{placed.test} {label}".strip()
    warn(
        f"{next(iter(paths)).file.name}: runs under different headings are separate "
        f"{'variants' if as_variants else 'tests'}. If they repeat each other, pass --repeats."
    )


def _headings_above(file: SourceFile, lines: Sequence[int]) -> Iterator[tuple[str, ...]]:
    """For each of these lines, in order: the heading at each level, of which a banner is the lowest."""
    path, fenced, text = [""] * 7, False, file.log_lines()
    number = 0
    for wanted in lines:
        while number < wanted - 1:
            number, line = next(text, (wanted, ""))
            fenced ^= line.startswith("```")
            found = _HEADING.fullmatch(line)
            if found and not (found[1] and (fenced or (found[1] == "#" and _COMMAND.search(found[2])))):
                level = len(found[1]) - 1 if found[1] else 6
                path[level:] = [without_counters(found[2] or found[3])[:60], *[""] * (6 - level)]
        yield tuple(path)


def apply_file_names(trials: Sequence[PlacedTrial], warn: Callable[[str], None]) -> None:
    """Files of one variant repeat each other only if their names differ in nothing but a count."""
    unnamed = (each for each in trials if not (each.file.hints.repeats or each.located.patterned))
    for test, family in grouped(unnamed, lambda placed: placed.test).items():
        words = {placed: _words(placed) for placed in family}
        telling: set[str] = set()
        for cell in grouped(family, lambda placed: placed.cell).values():
            sets = [set(words[placed]) for placed in cell]
            telling |= _less_counts(set.union(*sets) - set.intersection(*sets))
        for placed in family if telling else ():
            placed.test = ".".join([test, *(word for word in words[placed] if word in telling)])
        if telling:
            names = ", ".join(list(dict.fromkeys(f'"{placed.test}"' for placed in family))[:3])
            warn(
                f"the files of {test} differ in name, so they are separate tests: {names}. If they "
                "repeat each other, pass --repeats."
            )


def _words(placed: PlacedTrial) -> list[str]:
    located = placed.located
    # A last part such as .log says nothing, but one such as .pre does.
    name = located.stem if located.path.suffix in (".log", ".txt", ".out", ".res", ".json") else located.name
    return list(dict.fromkeys(re.findall(r"[^\W_]+", without_counters(f"{located.subfolder or ''}/{name}"))))


def _less_counts(words: set[str]) -> set[str]:
    """1, 2 and 3 count. So do a, b and c, and rw1 and rw2, but not range10 and range100."""
    numbers = defaultdict(list)
    for word in words:
        if found := re.fullmatch(r"(\D*)(\d{1,18})", word):
            numbers[found[1]].append(int(found[2]))
    counts = {stem for stem, own in numbers.items() if not stem or 0 < max(own) - min(own) < 2 * len(own)}
    return {word for word in words if len(word) > 1 and word.rstrip("0123456789") not in counts}
