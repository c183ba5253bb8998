"""From a SOURCE argument to the runs and files that it names."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchreport.errors import InputError, as_unicode, suggest
from benchreport.hints import Hints
from benchreport.results.store import INFO_FILE, run_folders, run_named
from benchreport.sources.order import natural

_PACKED_ENDINGS = (".gz", ".bz2", ".xz", ".zst")
_PACKED = f"(?:{'|'.join(map(re.escape, _PACKED_ENDINGS))})?"
_FIELD = re.compile(r"\{([^{}/]*)\}")
_FIELDS = {"variant": "[^/]+", "test": "[^/]+", "threads": "[0-9]{1,9}", "round": "[0-9]{1,9}"}
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "?": "[^/]"}
_WILD = re.compile(r"[*?\[]|\{[^{}/]*\}")


class Located(NamedTuple):
    """A file, or a run's folder."""

    path: Path
    hints: Hints
    # As the user gave it, by a prefix or a pattern.
    variant: str | None = None
    # Where it lies below the folder or glob that it was found by; None if it was named by itself.
    subfolder: str | None = None
    # What a pattern took from its path.
    patterned: tuple[str, ...] = ()
    # The folder that its source named.
    folder: Path | None = None
    # Whether its source was given as VARIANT=SOURCE.
    is_named: bool = False
    # It lies beside logs or tables without being named as a table, so it is not read as one.
    is_aside: bool = False

    @property
    def names_threads(self) -> bool:
        return "threads" in self.patterned

    @property
    def name(self) -> str:
        """Unpacked."""
        whole = as_unicode(self.path.name)
        return re.sub(f"{_PACKED}$", "", whole, count=1) or whole

    @property
    def stem(self) -> str:
        name = Path(self.name)
        # The end of mysql-8.4 is no extension.
        return name.name if name.suffix[1:2].isdigit() else name.stem

    @property
    def variant_or_stem(self) -> str:
        return self.variant or self.subfolder or self.stem


def locate(source: str, hints: Hints, warn: Callable[[str], None]) -> list[Located]:
    """Both a variant and a file may have "=" in their names, so what exists decides where to split."""
    splits = [
        (as_unicode(source[:at]), source[at + 1 :])
        for at, letter in enumerate(source)
        if letter == "=" and at
    ]
    readings = [(variant, os.path.expanduser(name)) for variant, name in [(None, source), *splits] if name]
    for variant, name in readings:
        if path := _run_or_file(name):
            return _by_pattern(
                name, [Located(path, hints, variant, is_named=bool(variant))], hints.pattern, warn
            )
        if Path(name).is_dir():
            if not (found := _below(Path(name), _walk(Path(name)), hints, variant)):
                raise InputError(f"{name}: this folder has no files.")
            return _by_pattern(
                name, [each._replace(folder=Path(name)) for each in found], hints.pattern, warn
            )
    for variant, name in readings:
        if wild := _WILD.search(name):
            root = Path(name[: name.rfind("/", 0, wild.start()) + 1])
            if found := _below(root, _expand(name), hints, variant):
                return _by_pattern(name, found, name if _FIELD.search(name) else hints.pattern, warn)
    if _WILD.search(source):
        raise InputError(f'No file matches "{source}".')
    name = splits[-1][1] if splits else source
    nearby = [folder.name for folder in run_folders(Path())]
    nearby += sorted(str(path) for path in Path(name).parent.glob("[!.]*.*"))[:200]
    hint = suggest(name, nearby) if nearby else ""
    raise InputError(f'There is no file or run "{name}". {hint if len(hint) < 300 else ""}'.strip())


def _run_or_file(name: str) -> Path | None:
    path = Path("/dev/stdin" if name == "-" else name)
    if path.name == INFO_FILE and path.is_file() and path.with_name("measurements.csv").exists():
        return path.parent
    is_file = path.exists() and not path.is_dir()
    if is_file and path.name != "index.md":
        return path
    return run_named(Path(), name) or (path if is_file else None)


def _is_run(folder: Path) -> bool:
    return (folder / INFO_FILE).is_file()


def _walk(folder: Path) -> Iterator[Path]:
    """Its files and runs at any depth, less what is hidden."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if here.resolve() in seen:
            folders.clear()
        elif _is_run(here):
            folders.clear()
            yield here
        else:
            # Excel keeps a ~$ file beside an open workbook.
            yield from (here / n for n in files if not n.startswith((".", "~$")) and (here / n).is_file())
        seen.add(here.resolve())


def _expand(name: str) -> Iterator[Path]:
    wild = _FIELD.sub("?*", name)
    endings = ("", *_PACKED_ENDINGS) if wild != name else ("",)
    for match in {match for ending in endings for match in glob.glob(wild + ending, recursive=True)}:
        if not Path(match).name.startswith("."):
            yield from _walk(Path(match)) if Path(match).is_dir() else [Path(match)]


def _below(root: Path, paths: Iterator[Path], hints: Hints, variant: str | None) -> list[Located]:
    return [
        Located(
            path,
            hints,
            variant,
            as_unicode("/".join(Path(os.path.relpath(path, root)).parts[:-1])),
            is_named=bool(variant),
        )
        for path in sorted(set(paths), key=lambda path: list(map(natural, path.parts)))
    ]


class _PathPattern:
    """Such as {variant}/{test}.{threads}.log. It matches the end of a path, with or without .gz."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields: list[str] = []
        pieces = re.split(r"(\{[^{}/]*\}|\*\*/|\*|\?)", re.sub(r"^(\.{0,2}/)+", "", text))
        self._regex = re.compile(f"(?:^|/){''.join(map(self._piece, pieces))}{_PACKED}$")
        if not self.fields:
            raise InputError(f'The pattern "{text}" has no field. Write one as in {{variant}}/{{test}}.log.')

    def _piece(self, piece: str) -> str:
        if not (found := _FIELD.fullmatch(piece)):
            return _WILDCARDS.get(piece, re.escape(piece))
        name = found[1].casefold()
        if name not in _FIELDS:
            raise InputError(
                f'The pattern "{self.text}" has an unknown field {piece}. {suggest(name, _FIELDS)}'
            )
        if name in self.fields:
            return f"(?P={name})"
        self.fields.append(name)
        # Lazy, so that in {test}.{threads}.* the count is the first number that stands alone.
        lazy = "?" if name == "test" and "{threads}" in self.text else ""
        return f"(?P<{name}>{_FIELDS[name]}{lazy})"

    def match(self, path: str) -> dict[str, str] | None:
        found = self._regex.search(as_unicode(path))
        return found.groupdict() if found else None


def _by_pattern(
    name: str, found: list[Located], text: str | None, warn: Callable[[str], None]
) -> list[Located]:
    if text is None:
        return found
    pattern = _PathPattern(text)
    kept, others = [], []
    for each in found:
        if each.path.is_dir():
            kept.append(each)
        elif fields := pattern.match(each.path.as_posix()) or pattern.match(os.path.abspath(each.path)):
            kept.append(_labelled(each, fields))
        else:
            others.append(each.path)
    if not kept:
        raise InputError(
            f'{name}: the pattern "{text}" does not fit {others[0]}. It must match a path\'s end.'
        )
    if others:
        more = f" and {len(others) - 1} more" if others[1:] else ""
        warn(f'left out {others[0]}{more}, which the pattern "{text}" does not fit.')
    return kept


def _labelled(located: Located, fields: dict[str, str]) -> Located:
    hints = located.hints
    threads = int(fields["threads"]) if "threads" in fields else hints.threads
    if threads == 0:
        raise InputError(f"{located.path}: the pattern reads 0 threads from this path. Correct --pattern.")
    number = int(fields["round"]) if "round" in fields else None
    hints = replace(hints, test=fields.get("test", hints.test), threads=threads, round=number)
    variant = "/".join(filter(None, [located.variant, fields.get("variant")])) or None
    return located._replace(hints=hints, variant=variant, patterned=tuple(fields))


def count_rounds_from_one(found: list[Located]) -> list[Located]:
    """Scripts often start at 0."""
    if all(each.hints.round != 0 for each in found):
        return found
    return [
        each
        if each.hints.round is None
        else each._replace(hints=replace(each.hints, round=each.hints.round + 1))
        for each in found
    ]
