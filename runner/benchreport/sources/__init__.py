"""From the SOURCE arguments of a command to one run."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from benchreport.errors import printable
from benchreport.hints import Hints
from benchreport.results.migration import with_implied_declarations
from benchreport.results.model import Run
from benchreport.results.store import read_run
from benchreport.sources.account import Account
from benchreport.sources.locate import count_rounds_from_one, locate
from benchreport.sources.merge import merge, rename
from benchreport.sources.order import first_by_words
from benchreport.sources.sides import choose_base, name_sides

if TYPE_CHECKING:
    from benchreport.sources.gather import Gathering

__all__ = ["load", "load_with_evidence"]


class Loaded(NamedTuple):
    run: Run
    # By variant, the lines of logs that the values came from.
    excerpts: dict[str, str]
    accounts: Iterator[Account]


def load(
    sources: Sequence[str], warn: Callable[[str], None], hints: Hints | None = None, bases: Sequence[str] = ()
) -> Run:
    """Runs are looked for by name in the site in the current directory. `bases` are those the user gave."""
    return load_with_evidence(sources, warn, hints or Hints(), bases).run


def load_with_evidence(
    sources: Sequence[str], warn: Callable[[str], None], hints: Hints, bases: Sequence[str]
) -> Loaded:
    warn = cache(warn)  # each thing is said once
    by_source = [locate(source, hints, warn) for source in sources]
    located = count_rounds_from_one(name_sides(by_source))
    files, reads = None, {}
    if unread := [each for each in located if not each.path.is_dir()]:
        # Only now are the plugins needed.
        from benchreport.sources.files import as_run
        from benchreport.sources.gather import Gathering

        files = Gathering(warn)
        reads = {read.located._replace(is_aside=False): read for read in files.read(unread)}

    parts: list[tuple[str, Run]] = []
    readers, before_logs = [], 0
    casts = {frozenset(read.reading.variants) for read in reads.values() if read.reading.measurements}
    sided = len(casts) == 1 and first_by_words(list({read.file.variant for read in reads.values()}))
    for each in located:
        run = read_run(each.path) if each.path.is_dir() else None
        if files and (read := reads.get(each)):
            files.add(read)
            run = as_run(each.stem, read.reading) if read.reading.measurements else None
        if run:
            if run.info.retraction:
                warn(f"{run.info.name} was retracted: {printable(run.info.retraction.reason)}")
            # old.csv and new.csv are not rounds of each other, even if they name the same variants.
            side = each.variant or (each.variant_or_stem if sided and each in reads else None)
            parts.append((str(each.path), rename(run, side) if side else run))
            readers.append(reads[each].reader if each in reads else "stored run")
            before_logs += not (files and files.logs)
    accounts = _accounts([*parts], readers, files)
    if files is None:
        return Loaded(with_implied_declarations(merge(parts, warn)), {}, accounts)
    if logs := files.logs_as_run(only_source=not parts):
        parts.insert(before_logs, (files.logs[0].file.name, logs))
    run = files.with_costs(merge(parts, warn))
    if not (bases or run.info.bases):
        choose_base(run.info, by_source, [read.file.variant for read in reads.values()], warn)
    return Loaded(with_implied_declarations(run), files.excerpts(), accounts)


def _accounts(
    parts: Sequence[tuple[str, Run]], readers: Sequence[str], files: "Gathering | None"
) -> Iterator[Account]:
    for (source, run), reader in zip(parts, readers, strict=True):
        if run.measurements:
            yield Account.of(
                source, reader, ((*row[:2], row.threads, row.round, row.metric) for row in run.measurements)
            )
    yield from files.accounts() if files else ()
