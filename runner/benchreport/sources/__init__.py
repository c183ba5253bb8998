"""From the SOURCE arguments of a command to one run."""

from collections.abc import Callable, Sequence
from functools import cache

from benchreport.errors import InputError, printable
from benchreport.hints import Hints
from benchreport.limits import MOST_VALUES
from benchreport.results.migration import with_implied_declarations
from benchreport.results.model import Run
from benchreport.results.store import read_run
from benchreport.sources.locate import count_rounds_from_one, locate
from benchreport.sources.merge import merge, rename

__all__ = ["load", "load_with_excerpts"]


def load(sources: Sequence[str], warn: Callable[[str], None], hints: Hints | None = None) -> Run:
    """Runs are looked for by name in the site in the current directory."""
    return load_with_excerpts(sources, warn, hints or Hints())[0]


def load_with_excerpts(
    sources: Sequence[str], warn: Callable[[str], None], hints: Hints
) -> tuple[Run, dict[str, str]]:
    """Also, by variant, the lines of logs that the values came from."""
    warn = cache(warn)  # each thing is said once
    parts: list[tuple[str, Run]] = []
    files, before_logs, values = None, 0, 0
    for each in count_rounds_from_one([each for source in sources for each in locate(source, hints, warn)]):
        run: Run | None
        if each.path.is_dir():
            run = read_run(each.path)
        else:
            # Only now are the plugins needed.
            from benchreport.sources.gather import Gathering

            files = files or Gathering(warn)
            run = files.add(each)
        if run:
            if run.info.retraction:
                warn(f"{run.info.name} was retracted: {printable(run.info.retraction.reason)}")
            parts.append((str(each.path), rename(run, each.variant) if each.variant else run))
            values += len(run.measurements)
            if files and values > MOST_VALUES:
                raise InputError(
                    f"{each.path}: the sources have over {MOST_VALUES:,} values, the limit. Give fewer."
                )
            before_logs += not (files and files.logs)
    if files is None:
        return with_implied_declarations(merge(parts, warn)), {}
    if logs := files.logs_as_run(only_source=not parts):
        parts.insert(before_logs, (files.logs[0].file.name, logs))
    run = files.with_costs(merge(parts, warn))
    if logs and not hints.metric:
        _warn_of_hidden_tests(run, warn)
    return with_implied_declarations(run), files.excerpts()


def _warn_of_hidden_tests(run: Run, warn: Callable[[str], None]) -> None:
    compared = {row.test for row in run.measurements if row.metric == run.info.metric}
    if row := next((row for row in run.measurements if row.test not in compared), None):
        warn(f"{row.test} has no {run.info.metric} to be compared by. For it, pass --metric {row.metric}.")
