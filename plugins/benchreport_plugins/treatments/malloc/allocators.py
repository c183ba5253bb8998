"""The allocators known by name: how to find, fetch, recognise and tune each."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Allocator:
    # The whole file name, since "malloc" is also part of libabsl_malloc_internal.so.
    file: re.Pattern[str]
    # How the name of Debian's package starts. It ends in a version.
    debian_stem: str
    # For a host that has no Debian package, and what sets that build apart from upstream's.
    conda_package: str | None
    conda_flaw: str
    # Text that its code carries into any binary it is linked into, and that programs don't mention.
    signature: str | None
    tuning: tuple[str, ...]


ALLOCATORS = {
    "glibc": Allocator(
        re.compile(r"libc(\.so\.6|-2\.\d+\.so)"),
        "",
        None,
        "",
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
        re.compile(r"libjemalloc\.so[.\d]*"),
        "libjemalloc",
        "libjemalloc",
        "is built without initial-exec TLS, which slows every call, and without aligned_alloc, so that a "
        "program which calls it may crash",
        "<jemalloc>: ",
        ("MALLOC_CONF",),
    ),
    "tcmalloc": Allocator(
        re.compile(r"libtcmalloc(_minimal)?\.so[.\d]*"),
        "libtcmalloc-minimal",
        "gperftools",
        "is built with frame pointers, which may slow it a little",
        "TCMALLOC_RELEASE_RATE",
        ("TCMALLOC_*",),
    ),
    # conda-forge builds it without its own malloc, so preloading that one changes nothing.
    "mimalloc": Allocator(
        re.compile(r"libmimalloc\.so[.\d]*"), "libmimalloc", None, "", "mimalloc: warning: ", ("MIMALLOC_*",)
    ),
}
