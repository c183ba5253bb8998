"""A fileio test, whose name says all that sets it apart: rndrd-16K, or rndrd-4K-cached."""

import re
from typing import Any, NamedTuple

from benchreport.api import suggest

# In the order they run: reads before anything is rewritten, and last seqwr, which replaces the files.
MODES = ("seqrd", "rndrd", "rndrw", "rndwr", "seqrewr", "seqwr")
_KINDS_OF_IO = ("direct", "buffered", "cached")
_UNITS = {"T": 2**40, "G": 2**30, "M": 2**20, "K": 2**10, "": 1}
_SECTOR = 512
_LARGEST_BLOCK = 2**30


def parse_size(size: Any) -> int:
    found = re.fullmatch(r"([0-9]{1,15}) ?(?:([KMGT])(?:i?B)?|B)?", str(size).strip(), re.IGNORECASE)
    if not found or not int(found[1]):
        raise ValueError(f'"{size}" is not a size. Give a whole number with K, M, G or T, such as "16K".')
    return int(found[1]) * _UNITS[(found[2] or "").upper()]


def parse_block_size(size: Any) -> int:
    block = parse_size(size)
    if block % _SECTOR or block > _LARGEST_BLOCK:
        raise ValueError(f'a block can\'t be "{size}". Give a multiple of 512 bytes up to 1G, such as "16K".')
    return block


def format_size(size: int) -> str:
    return next(f"{size // unit}{letter}" for letter, unit in _UNITS.items() if not size % unit)


def known_mode(mode: str) -> str:
    if mode not in MODES:
        raise ValueError(f'unknown mode "{mode}". {suggest(mode, MODES)}')
    return mode


class Case(NamedTuple):
    mode: str
    block: int
    # Overrides the workload's.
    io: str | None = None

    @classmethod
    def named(cls, name: str) -> "Case":
        mode, *rest = name.split("-")
        known_mode(mode)
        if len(rest) not in (1, 2):
            raise ValueError(f'"{name}" is not a test. Give a mode and a block size, such as "{mode}-16K".')
        case = cls(mode, parse_block_size(rest[0]), *rest[1:])
        if case.io not in (None, *_KINDS_OF_IO):
            raise ValueError(f'unknown kind of IO "{case.io}". {suggest(case.io or "", _KINDS_OF_IO)}')
        if case.io == "cached" and case.writes:
            raise ValueError(f'only reads can be cached. Use "{mode}-{rest[0]}-buffered".')
        return case

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.mode, format_size(self.block), self.io]))

    @property
    def description(self) -> str:
        order = "Random" if self.mode.startswith("rnd") else "Sequential"
        work = " and ".join(word for word, does in (("reads", self.reads), ("writes", self.writes)) if does)
        how = {None: "", "cached": ", from the page cache"}.get(self.io, f", with {self.io} IO")
        return f"{order} {work} of {format_size(self.block)} blocks{how}"

    @property
    def reads(self) -> bool:
        return self.mode in ("seqrd", "rndrd", "rndrw")

    @property
    def writes(self) -> bool:
        return self.mode not in ("seqrd", "rndrd")

    @property
    def group(self) -> str:
        if self.io == "cached":
            return "cached"
        return "mixed" if self.mode == "rndrw" else "read" if self.reads else "write"
