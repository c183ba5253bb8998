"""Installs conda-forge packages: `python -m benchreport.execution.conda CACHE PREFIX PACKAGE...`.

On failure, the cause is on stdout and the details are on stderr.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler

_CHANNELS = ["conda-forge"]


async def _install(cache: Path, prefix: Path, packages: list[str]) -> str | None:
    gateway = rattler.Gateway(cache_dir=cache / "index")
    try:
        records = await rattler.solve(
            _CHANNELS, packages, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
    except Exception as error:
        if type(error).__name__ != "SolverError":
            raise
        print(error, file=sys.stderr)
        return await _what_there_is(gateway, packages[0])
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    return None


async def _what_there_is(gateway: rattler.Gateway, package: str) -> str:
    name = package.partition("=")[0]
    found = await gateway.query(_CHANNELS, [rattler.Subdir.current()], [name], recursive=False)
    newest = {
        record.version.as_major_minor()
        if name.startswith("mysql")
        else record.version.segments()[0][0]: record
        for record in sorted((record for records in found for record in records), key=lambda r: r.version)
    }
    versions = ", ".join(str(record.version) for record in newest.values()) or "none"
    return f"conda-forge has no {package} that installs here. The newest of each series: {versions}."


def main() -> None:
    cache, prefix, *packages = sys.argv[1:]
    try:
        problem = asyncio.run(_install(Path(cache), Path(prefix), packages))
    except Exception as error:
        print(error, file=sys.stderr)
        reason = str(error).partition("\n")[0][:200]
        problem = f"{packages[0]} could not be fetched from conda-forge ({reason}). Check the network."
    print(problem or "", flush=True)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(1 if problem else 0)


if __name__ == "__main__":
    main()
