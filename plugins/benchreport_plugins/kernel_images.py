"""What a kernel's file says of it."""

import re

_MAGIC, _VERSION_POINTER, _SETUP = 0x202, 0x20E, 0x200


def image_release(head: bytes) -> str | None:
    """The release of an x86 bzImage, from its first 64 KiB."""
    if head[_MAGIC : _MAGIC + 4] != b"HdrS":
        return None
    start = _SETUP + int.from_bytes(head[_VERSION_POINTER : _VERSION_POINTER + 2], "little")
    found = re.match(rb"\d[\w.+~-]*", head[start:])
    return found[0].decode() if found else None


def version_order(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]
