"""Compares the mount options that were asked for with those that the kernel lists."""

import re
from collections.abc import Iterable, Sequence

_ON, _OFF = "on", "off"
_SAME_AS = {
    "async": "nosync",
    "barrier=0": "nobarrier",
    "barrier=1": "barrier",
    "auto_da_alloc=0": "noauto_da_alloc",
    "auto_da_alloc=1": "auto_da_alloc",
    "bsdgroups": "grpid",
    "sysvgroups": "nogrpid",
    "dioread_lock": "nodioread_nolock",
    "dax": "dax=always",
    "uquota": "usrquota",
    "gquota": "grpquota",
    "pquota": "prjquota",
}
# Defaults that show only as the absence of their opposite. No other absence counts as proof:
# XFS once accepted nobarrier, ignored it, and listed neither it nor barrier.
_UNLISTED = ("atime", "diratime", "norelatime", "nolazytime", "nosync", "dev", "exec", "suid", "symfollow")
_UNLISTED_BY = {"xfs": ("nodiscard", "nogrpid", "nolargeio", "noikeep", "dax=inode")}
# These are for fstab's readers, and never reach the kernel.
_FOR_FSTAB = re.compile(r"(no)?auto|nofail|nouser|_netdev|x-.*")
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


def in_effect(filesystem: str, listed: Iterable[str]) -> dict[str, str]:
    """By name, so that two mounts that behave alike are equal."""
    state = dict(map(_meaning, [*_UNLISTED, *_UNLISTED_BY.get(filesystem, ()), *listed]))
    state["strictatime"] = _ON if (state["atime"], state["relatime"]) == (_ON, _OFF) else _OFF
    if state["atime"] == _OFF:
        state["diratime"] = _OFF
    return state


def dropped(filesystem: str, asked: Sequence[str], listed: Sequence[str]) -> list[str]:
    """Each option that is not in effect, with what the kernel lists in its place."""
    state = in_effect(filesystem, listed)
    spelling = {_meaning(option)[0]: option for option in listed}
    found = []
    for option in asked:
        name, value = _meaning(option)
        # Without a value, an option such as init_itable takes its default one.
        holds = state.get(name, _OFF) != _OFF if value == _ON else state.get(name) == value
        if not holds and not _FOR_FSTAB.fullmatch(option):
            found.append(f"{option} (the kernel has {spelling[name]})" if name in spelling else option)
    return found


def _meaning(option: str) -> tuple[str, str]:
    name, has_value, value = _SAME_AS.get(option, option).partition("=")
    if not has_value:
        return name.removeprefix("no"), _OFF if name.startswith("no") else _ON
    size = re.fullmatch(r"([0-9]{1,20})([kmg]?)", value.lower())
    return name, str(int(size[1]) * _UNITS[size[2]]) if size else value
