"""From the SOURCE arguments of a command to one run."""

from collections.abc import Callable, Sequence

from benchreport.hints import Hints
from benchreport.results.model import Run
from benchreport.results.store import read_run
from benchreport.sources.locate import count_rounds_from_one, locate
from benchreport.sources.merge import merge
from benchreport.sources.rename import rename
from benchreport.sources.stored_form import read_stored_form

__all__ = ["load"]


def load(sources: Sequence[str], warn: Callable[[str], None], hints: Hints | None = None) -> Run:
    """Runs are looked for by name in the site in the current directory."""
    parts = []
    for each in count_rounds_from_one([e for s in sources for e in locate(s, hints or Hints(), warn)]):
        if each.path.is_dir():
            run = read_run(each.path)
        elif each.hints == Hints(metric=each.hints.metric) and (
            exported := read_stored_form(each.path, each.stem)
        ):
            run = exported
        else:
            # Only a file needs the plugins.
            from benchreport.sources.files import as_run, read_file

            file, reading = read_file(each, warn)
            if not reading.measurements:
                raise file.error(None, "it holds no measurements.")
            run = as_run(each.stem, reading)
        parts.append((str(each.path), rename(run, each.variant) if each.variant else run))
    return merge(parts, warn)
