"""Installs conda-forge packages, as a program of its own that takes one of:

    fetch CACHE PREFIX SUBDIR GLIBC PACKAGE...    with an empty SUBDIR, for this machine
    solve CACHE PREFIX SUBDIR GLIBC PACKAGE...    prints the release of the first that `fetch` would take
    list CACHE PREFIX SUBDIR GLIBC PACKAGE        prints all its releases for this machine
    relocate CACHE PREFIX ORIGINAL DESTINATION    what ORIGINAL holds, made to run in DESTINATION

On failure, the cause is on stdout and the details are on stderr.
"""

import asyncio
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import rattler

_CHANNELS = ["conda-forge"]


async def _fetch(
    installs: bool, cache: Path, prefix: Path, subdir: str, glibc: str, *packages: str
) -> str | None:
    gateway = rattler.Gateway(cache_dir=cache / "index")
    platform = rattler.Subdir(subdir) if subdir else rattler.Subdir.current()
    system = [found.into_generic() for found in rattler.VirtualPackage.detect()]
    if subdir:
        system = [package for package in system if package.name.normalized in ("__linux", "__unix")]
        name, build = rattler.PackageName("__glibc"), rattler.BuildString("0")
        system.append(rattler.GenericVirtualPackage(name, rattler.Version(glibc), build))
    try:
        records = await rattler.solve(
            _CHANNELS, packages, gateway=gateway, platforms=[platform, "noarch"], virtual_packages=system
        )
    except Exception as error:
        if type(error).__name__ != "SolverError":
            raise
        print(error, file=sys.stderr)
        place = f"on {subdir} with glibc {glibc}" if subdir else "here"
        # A series is a version without its last number: 17 for 17.6, and 8.0 for 8.0.33.
        newest = {each.rpartition(".")[0]: each for each in await _versions(gateway, platform, packages[0])}
        versions = ", ".join(newest.values()) or "none"
        return (
            f"conda-forge has no {packages[0]} that installs {place}. The newest of each series: {versions}."
        )
    if installs:
        await rattler.install(records, prefix, cache / "packages", platform=platform, show_progress=False)
    else:
        print(next(each.version for each in records if each.name.normalized == packages[0].partition("=")[0]))
    return None


async def _relocate(cache: Path, prefix: Path, original: str, destination: str) -> None:
    """Packages have their prefix written into them, so a plain copy would look for its files here."""
    await rattler.install(
        [rattler.PrefixRecord.from_path(path) for path in Path(original, "conda-meta").glob("*.json")],
        prefix,
        cache / "packages",
        show_progress=False,
        alternative_target_prefix=destination,
    )


async def _versions(gateway: rattler.Gateway, platform: rattler.Subdir, package: str) -> list[str]:
    name = package.partition("=")[0]
    found = await gateway.query(_CHANNELS, [platform], [name], recursive=False)
    records = sorted((record for records in found for record in records), key=lambda record: record.version)
    return [str(record.version) for record in records]


async def _list(cache: Path, prefix: Path, subdir: str, glibc: str, package: str) -> None:
    print(*await _versions(rattler.Gateway(cache_dir=cache / "index"), rattler.Subdir.current(), package))


def main() -> None:
    verb, cache, prefix, *rest = sys.argv[1:]
    work: Any = {"relocate": _relocate, "list": _list}.get(verb) or partial(_fetch, verb == "fetch")
    try:
        problem = asyncio.run(work(Path(cache), Path(prefix), *rest))
    except Exception as error:
        print(error, file=sys.stderr)
        reason = str(error).partition("\n")[0][:200]
        wanted = Path(rest[0]).name if verb == "relocate" else rest[2]
        problem = f"{wanted} could not be fetched from conda-forge ({reason}). Check the network."
    print(problem or "", flush=True)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(1 if problem else 0)


if __name__ == "__main__":
    main()
