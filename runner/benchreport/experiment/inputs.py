"""The files that a workload reads: what a reader calls each, and which of them are published."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchreport.api import Input
from benchreport.api.hashing import folder_entries
from benchreport.errors import as_unicode
from benchreport.experiment.marks import KeyPath, Marks
from benchreport.limits import PUBLIC_FILES, PUBLIC_KIB
from benchreport.results.grouping import grouped
from benchreport.results.model import InputFile


@dataclass(frozen=True)
class NamedInput:
    given: Input
    # Its path from the folder of a reader who repeats the run. It tells nothing of this machine's folders.
    name: str
    # Where the experiment marks it as public.
    mark: KeyPath | None
    # Itself, or a folder's files. Empty if it is private.
    published: Sequence[InputFile] = ()


class Unpublishable(Exception):
    def __init__(self, mark: KeyPath, problem: str) -> None:
        super().__init__(f"{problem} Without the mark, the post gives only its name and SHA-256.")
        self.mark = mark


def named_inputs(inputs: Iterable[Input], marks: Marks, folder: Path) -> list[NamedInput]:
    """Relative paths in marks start from `folder`."""
    unique = list(dict.fromkeys(inputs))
    names, named = _names(unique), []
    stock: dict[str, InputFile] = {}
    for each in unique:
        if _is_secret(each, marks, folder):
            continue
        if mark := _mark_of(each, marks, folder):
            published = list(_read(each.path, names[each], mark, stock))
            named.append(NamedInput(each, names[each], mark, published))
        else:
            named.append(NamedInput(each, as_unicode(names[each]), None))
    # A command may name a file of a public folder again.
    return [each for each in named if each.mark or each.name not in stock]


def _names(inputs: Sequence[Input]) -> dict[Input, str]:
    """Files of one folder stay together, in a numbered one if another folder's files have their names."""
    names = {each: os.path.normpath(each.name) for each in inputs if each.name}
    taken = {name: each.path for each, name in names.items()}
    for together in grouped((each for each in inputs if not each.name), lambda e: e.path.parent).values():
        for prefix in itertools.chain([""], (f"{number}/" for number in itertools.count(2))):
            wanted = {prefix + each.path.name: each.path for each in together}
            if all(taken.get(name, path) == path for name, path in wanted.items()):
                break
        taken |= wanted
        names |= {each: prefix + each.path.name for each in together}
    return names


def _mark_of(given: Input, marks: Marks, folder: Path) -> KeyPath | None:
    return next((place for text, place in marks.files.items() if _names_it(text, given, folder)), None)


def _is_secret(given: Input, marks: Marks, folder: Path) -> bool:
    """Such a file gets no hash either, since a short content could be guessed from that."""
    return any(text == given.name or _path_of(text, folder) == given.path for text in marks.secret)


def _names_it(text: str, given: Input, folder: Path) -> bool:
    path = _path_of(text, folder)
    # A runner may look for a name elsewhere. But a mark that fits another file is not for this one.
    return path == given.path or (text == given.name and not os.path.lexists(path))


def _path_of(text: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(text.replace("\0", ""))))


def _read(path: Path, name: str, mark: KeyPath, stock: dict[str, InputFile]) -> Iterator[InputFile]:
    """`stock` is all that is published so far."""
    if not path.is_dir():
        yield _read_file(path, name, mark, stock)
        return
    if not any(folder_entries(path)):
        raise Unpublishable(mark, f"the folder {name} has no file to publish.")
    for entry in folder_entries(path):
        own = f"{name}/{entry.relative_to(path)}"
        if entry.is_symlink():
            raise Unpublishable(mark, f"{own} is a link, which may lead anywhere. Put a copy there.")
        yield _read_file(entry, own, mark, stock)


def _read_file(path: Path, name: str, mark: KeyPath, stock: dict[str, InputFile]) -> InputFile:
    if name in stock:
        return stock[name]
    if not name.isprintable():
        raise Unpublishable(mark, f"{name!a} has a name that a page can't show. Rename it.")
    room = PUBLIC_KIB * 1024 - sum(len((each.text or "").encode()) for each in stock.values())
    try:
        with path.open("rb") as file:
            content = file.read(room + 1)
    except OSError as error:
        raise Unpublishable(mark, f"{name} can't be read: {error.strerror}.") from None
    if len(content) > room or len(stock) == PUBLIC_FILES:
        raise Unpublishable(
            mark,
            f"with {name}, the public files pass a post's limit of {PUBLIC_KIB} KiB and {PUBLIC_FILES} "
            "files in all. Have the workload generate its data, or remove the mark.",
        )
    text = content.decode(errors="replace")
    if "\0" in text or text.encode() != content:
        raise Unpublishable(mark, f"{name} is not UTF-8 text, and a post holds no other. Save it as UTF-8.")
    digest, executable = hashlib.sha256(content).hexdigest(), bool(path.stat().st_mode & 0o100)
    stock[name] = InputFile(name=name, sha256=digest, text=text, executable=executable)
    return stock[name]
