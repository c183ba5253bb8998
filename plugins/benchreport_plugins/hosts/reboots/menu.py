"""Reads GRUB's menu, since GRUB answers a request for a missing entry by booting its default."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

_OPENS_BLOCK = re.compile(r"\s*(menuentry|submenu|function)\s.*\{\s*$")


@dataclass
class MenuEntry:
    # What next_entry takes: its id or title, after those of its submenus.
    path: str
    # What a user may call it, its title first.
    names: list[str]
    # Those of its kernel's arguments that depend on no variable.
    arguments: list[str] = field(default_factory=list)


def read_menu(config: str) -> list[MenuEntry]:
    entries: list[MenuEntry] = []
    # The kind, title and id of each block that is open.
    blocks: list[tuple[str, str, str]] = []
    for line in config.splitlines():
        words = _words(line)
        if words and _OPENS_BLOCK.match(line):
            blocks.append((words[0], words[1], next(_ids(words), words[1])))
            if words[0] == "menuentry":
                _, titles, ids = zip(*blocks, strict=True)
                path = ">".join(name.replace(">", ">>") for name in ids)
                entries.append(MenuEntry(path, [titles[-1], ids[-1], ">".join(titles), ">".join(ids)]))
        elif words == ["}"] and blocks:
            blocks.pop()
        elif words and words[0] in ("linux", "linux16", "linuxefi") and entries:
            entries[-1].arguments = _constant(words[2:])
    return entries


def read_loader_entry(name: str, text: str) -> MenuEntry:
    """One of /boot/loader/entries, where Fedora and its kin keep their kernels."""
    keys = dict(line.strip().partition(" ")[::2] for line in text.splitlines())
    return MenuEntry(
        name, [keys.get("title", name).strip(), name], _constant(keys.get("options", "").split())
    )


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return []


def _ids(words: list[str]) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word in ("--id", "$menuentry_id_option"):
            yield following
        elif word.startswith("--id="):
            yield word.removeprefix("--id=")


def _constant(words: list[str]) -> list[str]:
    kernels = words[: words.index("--")] if "--" in words else words
    return [word for word in kernels if "$" not in word]
