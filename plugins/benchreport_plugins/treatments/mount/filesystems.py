"""How each filesystem is made."""

from collections.abc import Sequence
from typing import NamedTuple

from benchreport_plugins.treatments.mount.device import LABEL


class Filesystem(NamedTuple):
    mkfs: str
    package: str


FILESYSTEMS = {"ext4": Filesystem("mkfs.ext4", "e2fsprogs"), "xfs": Filesystem("mkfs.xfs", "xfsprogs")}

# Left to its default, ext4 writes its inode tables in the background, during the first tests.
_NOTHING_LAZY = "lazy_itable_init=0,lazy_journal_init=0"


def format_argv(filesystem: str, own: Sequence[str], uuid: str) -> list[str]:
    """Without the device, and without the flags that force, so that mkfs's own guards hold too."""
    mkfs = FILESYSTEMS[filesystem].mkfs
    if filesystem == "xfs":
        return [mkfs, *own, "-L", LABEL, "-m", f"uuid={uuid}"]
    # mke2fs reads only its last -E.
    extended, others, words = [_NOTHING_LAZY], [], iter(own)
    for word in words:
        if word.startswith("-E"):
            extended.append(word[2:] or next(words, ""))
        else:
            others.append(word)
    # A small device would get 1K blocks, with which dioread_nolock is no longer the default.
    return [mkfs, "-q", "-b", "4096", *others, "-E", ",".join(extended), "-L", LABEL, "-U", uuid]
