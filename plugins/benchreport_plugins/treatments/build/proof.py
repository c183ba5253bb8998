"""What the measured process says of the build that it runs, and its binaries of how they were built."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from benchreport.api import BuildFacts, Check, Command, Inspection, LiveProcess, Shell
from benchreport_plugins.binaries import compiler_of
from benchreport_plugins.treatments.build.options import BuildOptions
from benchreport_plugins.treatments.build.scripts import inspect_modules, inspect_scripts

_SECONDS = 600
# Code and constants. The build's key is in its prefix, which differs even where nothing else does.
_LOADED_HASH = """
out=$1 key=$2; shift 2
for file; do
    objcopy -O binary -R .note.gnu.build-id "$file" "$out" 2>/dev/null && cat "$out" || cat "$file"
done | sed "s/$key//g" | sha256sum
rm -f "$out"
"""


class Built(NamedTuple):
    options: BuildOptions
    # It has the prefix.
    folder: str
    key: str
    # Hashes of its source and, where that is from git, of all that it installed.
    source: str
    installed: str


def inspect_build(shell: Shell, process: LiveProcess, built: Built, scratch: str) -> Inspection:
    def loaded_hash(*files: str) -> str:
        return shell.script(_LOADED_HASH, f"{scratch}/code", built.key, *files, timeout=_SECONDS)[:64]

    prefix, options = f"{built.folder}/prefix", built.options
    original = f"{prefix}/bin/{PurePosixPath(process.executable).name}"
    ours = [
        file for file in process.files if file.startswith(f"{prefix}/") and re.search(r"\.so[.\d]*$", file)
    ]
    if process.executable.startswith(f"{prefix}/"):
        ours.insert(0, process.executable)
    # A server that runs under another account is started from a copy. A link is not the build's own work.
    elif shell.run(Command(["test", "-f", original, "-a", "!", "-L", original])).ok and loaded_hash(
        original
    ) == loaded_hash(process.executable):
        ours.insert(0, original)
    interpreted = inspect_modules(shell, process, built.folder, scratch) if original not in ours else None
    interpreted = interpreted or (None if ours else inspect_scripts(shell, process, built.folder))

    build = BuildFacts({}, "source", "flags", "trained on", built.installed)
    fingerprints = {"files": (built.key, built.installed)} if built.installed else {}
    asks_of_compiler = options.compiler or options.level
    if interpreted and not (ours and asks_of_compiler):
        unused = Check(
            "flags", "failed", "The measured process runs no compiled code of this build. Ask for no flags."
        )
        return Inspection(
            {}, [interpreted, *[unused] * bool(asks_of_compiler)], fingerprints=fingerprints, build=build
        )
    if not ours:
        detail = (
            f"The measured program, {process.executable}, is not from this build. Install it in $PREFIX/bin."
        )
        return Inspection(checks=[Check("build", "failed", detail)])

    binary, name = ours[0], PurePosixPath(ours[0]).name
    compiler = compiler_of(shell, binary)
    alignable = bool(compiler and compiler.startswith(("gcc", "clang")))
    build = replace(build, hashes={name: f"sha256 of {name}"}, alignable=alignable)
    facts = {build.hashes[name]: shell.script('sha256sum <"$1"', binary, timeout=_SECONDS)[:64]}
    checks = [interpreted or Check("build", "passed", f"The measured process runs this build's {name}.")]
    if compiler:
        facts["compiler"] = compiler
    if options.compiler:
        checks.append(_check_compiler(shell, options.compiler, compiler, name))
    if options.level:
        checks.append(_check_flags(shell, binary, options))
    # From another source, the same binary may come with other data or scripts.
    fingerprints[f"code in {name}"] = (built.key, built.source + loaded_hash(*ours))
    return Inspection(facts, checks, fingerprints=fingerprints, build=build)


def _check_compiler(shell: Shell, asked: str, found: str | None, name: str) -> Check:
    if not found:
        return Check("compiler", "failed", f"{name} names no compiler. Don't strip its .comment section.")
    family = "clang" if "clang" in asked else "gcc"
    major = shell.output(asked, "-dumpversion").split(".")[0]
    holds = found.startswith(f"{family} {major}.")
    advice = "" if holds else " Make the commands use $CC and $CXX."
    return Check.that("compiler", holds, f"Asked for {asked}; {name} says {found}.{advice}")


def _check_flags(shell: Shell, binary: str, options: BuildOptions) -> Check:
    name = PurePosixPath(binary).name
    dump = shell.run(Command(["readelf", "-W", "-p", ".GCC.command.line", binary], _SECONDS)).stdout
    recorded = re.findall(r"^\s*\[\s*\w+\]\s+(.*)", dump, re.MULTILINE)
    if not recorded:
        return Check(
            "flags", "failed", f"{name} was compiled without $CFLAGS. Make the commands pass them on."
        )
    # gcc before 11 records one flag to a line.
    compiles = [" ".join(recorded)] if all(" -" not in line for line in recorded) else recorded

    levels = [found[-1] for line in compiles if (found := re.findall(r"(?<!\S)-(O\w*)", line))]
    if 2 * levels.count(options.level) < max(len(levels), 1):
        actual = max(levels, key=levels.count, default="O0")
        return Check(
            "flags", "failed", f"Asked for -{options.level}, but the build overrode it with -{actual}."
        )
    wanted = {
        "lto": r"-flto|-fltrans",
        # gcc records what "native" turned out to mean: a CPU, and then each of its extensions.
        "native": r"-march=native|l1-cache-size|-march=\S+ -mmmx|-march=armv",
        "pgo": r"-fprofile-use",
    }
    asked = [switch for switch in wanted if getattr(options, switch)]
    if lost := [switch for switch in asked if not any(re.search(wanted[switch], line) for line in compiles)]:
        return Check(
            "flags", "failed", f"{name} has no record of {' or '.join(lost)}. The build dropped that flag."
        )
    return Check("flags", "passed", f"{name} records {', '.join([f'-{options.level}', *asked])}.")
