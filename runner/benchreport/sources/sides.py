"""The sides of a comparison of files: what a source's own name says of its variant, and which is the base."""

import re
from collections.abc import Callable, Sequence

from benchreport.errors import as_unicode
from benchreport.results.model import NO_BASE, Caveat, RunInfo
from benchreport.sources.locate import Located
from benchreport.sources.order import age, first_by_version, first_by_words, without_counters

# As against a level such as -O2.
_RELEASE = re.compile(r"\d[.\d]")


def name_sides(by_source: Sequence[Sequence[Located]]) -> list[Located]:
    """Two folders with like files are two variants, unless their names only count."""
    located = [each for source in by_source for each in source]
    if any(each.variant or each.path.is_dir() for each in located):
        return located
    folders = [source[0].folder for source in by_source]
    if len(by_source) > 1 and all(folders):
        casts = [{each.variant_or_stem for each in source} for source in by_source]
        alike = sum(map(len, casts)) > len(set().union(*casts))
        names = [as_unicode(folder.resolve().name) for folder in folders if folder]
        if len(set(names)) < len(names):
            names = [as_unicode(str(folder)) for folder in folders]
        if (alike and len(set(map(without_counters, names))) > 1) or first_by_words(names):
            return [
                each._replace(variant=name)
                for name, source in zip(names, by_source, strict=True)
                for each in source
            ]
    return located


def choose_base(
    info: RunInfo,
    by_source: Sequence[Sequence[Located]],
    from_paths: Sequence[str],
    warn: Callable[[str], None],
) -> None:
    """`from_paths` are the variants that the files' paths would give."""
    names = [variant.name for variant in info.variants]
    by_words = first_by_words(names)
    backwards = by_words and age(names[0]) > 0
    earliest = by_words or first_by_version(names)
    if len(names) < 2 or (len(by_source) > 1 and all(source[0].is_named for source in by_source)):
        return
    # The order of a folder's files is ours. That of arguments may be the shell's, and a table's its author's.
    sorted_by_us = len({each.variant_or_stem for each in by_source[0]} & set(names) & set(from_paths)) > 1
    if earliest and (sorted_by_us or (backwards and len(by_source) == 1)):
        info.bases = [earliest] if earliest != names[0] else []
        return
    if sorted_by_us:
        doubt = "only because it sorts first"
    elif earliest and earliest != names[0] and (by_words or _RELEASE.search(earliest)):
        doubt = f'because it is listed first, though "{earliest}" looks earlier'
    else:
        return
    text = f'"{names[0]}" is the base {doubt}.'
    if sorted_by_us or backwards:
        warn(f"{text} Choose with --base.")
    info.notices.append(Caveat(kind=NO_BASE, text=text, told="setup"))
