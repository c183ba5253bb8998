"""What the measured process's own binaries say of how they were built."""

import re
from pathlib import PurePosixPath

from benchreport.api import BuildFacts, Check, Command, Inspection, LiveProcess, Shell
from benchreport_plugins.binaries import compiler_of
from benchreport_plugins.treatments.build.options import BuildOptions

_SECONDS = 600
# The code alone: a binary also holds its prefix and its flags, which differ even when they changed nothing.
_CODE_HASH = """
out=$1; shift
for file; do objcopy -O binary --only-section=.text "$file" "$out" 2>/dev/null && cat "$out"; done | sha256sum
rm -f "$out"
"""


def inspect_binaries(
    shell: Shell, process: LiveProcess, options: BuildOptions, prefix: str, key: str, scratch: str
) -> Inspection:
    def code_hash(*files: str) -> str:
        return shell.script(_CODE_HASH, f"{scratch}/code", *files, timeout=_SECONDS)[:64]

    program = PurePosixPath(process.executable).name
    ours = [
        file for file in process.files if file.startswith(f"{prefix}/") and re.search(r"\.so[.\d]*$", file)
    ]
    original = f"{prefix}/bin/{program}"
    if process.executable.startswith(f"{prefix}/"):
        ours.insert(0, process.executable)
    # A server that runs under another account is started from a copy.
    elif shell.run(Command(["test", "-f", original])).ok and code_hash(original) == code_hash(
        process.executable
    ):
        ours.insert(0, original)
    if not ours:
        detail = (
            f"The measured program, {process.executable}, is not from this build. Install it in $PREFIX/bin."
        )
        return Inspection(checks=[Check("build", "failed", detail)])

    binary, name = ours[0], PurePosixPath(ours[0]).name
    compiler = compiler_of(shell, binary)
    build = BuildFacts({name: f"sha256 of {name}"}, source="source", flags="flags", training="trained on")
    facts = {build.hashes[name]: shell.script('sha256sum <"$1"', binary, timeout=_SECONDS)[:64]}
    checks = [Check("build", "passed", f"The measured process runs this build's {name}.")]
    if compiler:
        facts["compiler"] = compiler
    if options.compiler:
        checks.append(_check_compiler(shell, options.compiler, compiler, name))
    if options.level:
        checks.append(_check_flags(shell, binary, options))
    return Inspection(facts, checks, fingerprints={f"code in {name}": (key, code_hash(*ours))}, build=build)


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
