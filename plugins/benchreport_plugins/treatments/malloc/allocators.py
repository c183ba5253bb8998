"""The allocators known by name: how to find, fetch, recognise and tune each."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Allocator:
    # The whole file name, since "malloc" is also part of libabsl_malloc_internal.so.
    file: re.Pattern[str]
    conda_package: str | None
    # Text that its code carries into any binary it is linked into, and that programs don't mention.
    signature: str | None
    tuning: tuple[str, ...]


ALLOCATORS = {
    "glibc": Allocator(
        re.compile(r"libc(\.so\.6|-2\.\d+\.so)"),
        None,
        None,
        (
            "GLIBC_TUNABLES",
            "MALLOC_ARENA_MAX",
            "MALLOC_ARENA_TEST",
            "MALLOC_CHECK_",
            "MALLOC_MMAP_MAX_",
            "MALLOC_MMAP_THRESHOLD_",
            "MALLOC_PERTURB_",
            "MALLOC_TOP_PAD_",
            "MALLOC_TRIM_THRESHOLD_",
        ),
    ),
    "jemalloc": Allocator(
        re.compile(r"libjemalloc\.so[.\d]*"), "libjemalloc", "<jemalloc>: ", ("MALLOC_CONF",)
    ),
    "tcmalloc": Allocator(
        re.compile(r"libtcmalloc(_minimal)?\.so[.\d]*"),
        "gperftools",
        "TCMALLOC_RELEASE_RATE",
        ("TCMALLOC_*",),
    ),
    # conda-forge builds it without its own malloc, so preloading that one changes nothing.
    "mimalloc": Allocator(re.compile(r"libmimalloc\.so[.\d]*"), None, "mimalloc: warning: ", ("MIMALLOC_*",)),
}
