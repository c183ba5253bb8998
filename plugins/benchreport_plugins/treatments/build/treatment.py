"""Builds the measured program from source."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import files

from benchreport.api import (
    Check,
    Command,
    Factor,
    Inspection,
    LiveProcess,
    MeasurementError,
    Problem,
    Setup,
    Shell,
    Training,
    Treatment,
    Workspace,
    as_text,
)
from benchreport_plugins.hashing import content_hash
from benchreport_plugins.treatments.build.cache import Cache, digest
from benchreport_plugins.treatments.build.options import BuildOptions
from benchreport_plugins.treatments.build.pgo import ClangProfile, GccProfile
from benchreport_plugins.treatments.build.proof import inspect_binaries
from benchreport_plugins.treatments.build.sources import Source, stage_source
from benchreport_plugins.treatments.build.toolchain import Toolchain

_LOG_LINES = 40
_HASH_TREE = 'cd -- "$1" && find . -type f -exec sha256sum {} + | sort | sha256sum'
_FRESH_TREE = """
rm -rf -- "$2/source" "$2/prefix" && mkdir -- "$2/prefix" &&
    cp -a -- "$1/." "$2/source" && chmod -R u+w "$2/source"
"""


class BuildTreatment(Treatment[BuildOptions]):
    """Your own build from source, with a compiler, flags, LTO or PGO, proved from the binary."""

    shorthand = "source"
    changes = frozenset({"prefix"})
    declared_factors = {
        "compiler": Factor(levels="names", picks_compiler=True, subject="compiler"),
        "build": Factor(picks_compiler=True),
        "opt": Factor(levels="optimisation", subject="compiler"),
        "lto": Factor("LTO", subject="compiler"),
        "pgo": Factor("PGO", subject="compiler"),
    }

    def factors(self) -> Mapping[str, str]:
        options = self.options
        origin = options.debian or options.git or options.source or ""
        return {
            "source": re.split(r"[/:]", origin.rstrip("/"))[-1],
            "revision": options.revision or "HEAD",
            "compiler": options.compiler or "gcc",
            "opt": options.level or "default",
            "flags": re.sub(r"(?<!\S)-O\w*\s*", "", options.flags).strip() or "none",
            "align": str(options.align or "default"),
            **{switch: as_text(getattr(options, switch)) for switch in ("lto", "native", "pgo")},
        }

    def examine(self, shell: Shell) -> Sequence[Problem]:
        return Toolchain(shell, self.options).problems()

    def identity(self) -> str:
        return content_hash(self.options.source) if self.options.source and not self.options.revision else ""

    def install_seconds(self) -> float:
        return 25 if self.options.pgo else 8

    def install(self, workspace: Workspace, training: Training) -> None:
        shell, options = workspace.shell, self.options
        toolchain, cache = Toolchain(shell, options), Cache(shell)
        for problem in toolchain.problems():
            raise MeasurementError(f"{problem.text} `benchreport doctor --fix` installs it.")
        source = stage_source(shell, cache, options, workspace.scratch)
        inputs = [source.identity, options.commands, toolchain.identity(), toolchain.env()]
        inputs += [str(options.align)] if options.align else []
        self._key = digest([*inputs, training.identity if options.pgo else None])
        with cache.entry(f"builds/{self._key}") as entry:
            self._prefix = f"{entry.folder}/prefix"
            if entry.complete:
                workspace.log(f"# Build {self._key} was in the cache.")
            elif options.pgo:
                entry.finish(self._build_with_profile(workspace, toolchain, source, entry.folder, training))
            else:
                self._build(
                    workspace,
                    source,
                    entry.folder,
                    toolchain.env() | self._reusing(shell, cache, entry.folder),
                )
                entry.finish("")
            shell.script('rm -rf -- "$1/source"', entry.folder, timeout=options.timeout)
            self._checks = [Check("profile", "passed", entry.note())] if options.pgo else []
        if not entry.complete:
            cache.trim()
        # For a bisection, in which two commits that build the same files can't differ.
        self._installed = (
            shell.script(_HASH_TREE, self._prefix, timeout=options.timeout)[:64] if options.revision else ""
        )
        self._facts = {
            "source": source.description,
            "flags": " ".join(toolchain.flags()) or "the project's own",
        }
        if options.pgo:
            self._facts["trained on"] = training.description

    @contextmanager
    def apply(self, workspace: Workspace) -> Iterator[Setup]:
        yield replace(workspace.setup, prefix=self._prefix)

    def prove(self, workspace: Workspace, process: LiveProcess) -> Inspection:
        found = inspect_binaries(
            workspace.shell, process, self.options, self._prefix, self._key, workspace.scratch
        )
        facts, checks = {**self._facts, **found.facts}, [*found.checks, *self._checks]
        build = found.build and replace(found.build, installed=self._installed)
        return replace(found, facts=facts, checks=checks, build=build)

    def _reusing(self, shell: Shell, cache: Cache, folder: str) -> dict[str, str]:
        """Revisions of one repository share most of their objects."""
        if not (self.options.revision and shell.which("ccache")):
            return {}
        own = {"DIR": cache.compiled_objects, "BASEDIR": folder, "NOHASHDIR": "1", "MAXSIZE": "5G"}
        return {f"CCACHE_{name}": value for name, value in own.items()}

    def _build_with_profile(
        self, workspace: Workspace, toolchain: Toolchain, source: Source, folder: str, training: Training
    ) -> str:
        # Beside the sockets, the path has no space to split a flag at, and any account can reach it.
        profile_class = ClangProfile if toolchain.is_clang else GccProfile
        profile = profile_class(workspace.shell, toolchain, f"{workspace.sockets}/profile")
        profile.clear()
        self._build(workspace, source, folder, toolchain.env(profile.generate_flags()))
        # Cleared once the data is loaded, the profile holds the tests and not the build's tools or the load.
        training.run(replace(workspace.setup, prefix=self._prefix), profile.clear)
        self._build(workspace, source, folder, toolchain.env(profile.use_flags()))
        return profile.evidence()

    def _build(self, workspace: Workspace, source: Source, folder: str, env: dict[str, str]) -> None:
        shell, timeout = workspace.shell, self.options.timeout
        shell.script(_FRESH_TREE, source.folder, folder, timeout=timeout)
        jobs = shell.run(Command(["nproc"], any_core=True)).stdout.strip() or "1"
        env = env | {"PREFIX": self._prefix, "JOBS": jobs}
        env |= {"ALIGN": str(self.options.align)} if self.options.align else {}
        wrapping = [files(__package__).joinpath("wrap_compilers.sh").read_text()] * bool(
            {"ALIGN", "CCACHE_DIR"} & env.keys()
        )
        script = "\n".join(["exec 2>&1; set -e; umask 022", *wrapping, *self.options.commands])
        outcome = shell.run(Command(["sh", "-c", script], timeout, env, f"{folder}/source", any_core=True))
        settings = [f"# {name}={value}" for name, value in env.items()]
        workspace.log(
            "\n".join([*settings, *self.options.commands, *outcome.output.splitlines()[-_LOG_LINES:]])
        )
        if not outcome.ok:
            cause = _first_complaint(outcome.output)
            raise MeasurementError(f"The build {outcome.ending}. {cause}".strip(), outcome.output)
        if not shell.output("ls", "-A", self._prefix):
            raise MeasurementError("The build installed nothing. Make its commands install into $PREFIX.")


def _first_complaint(output: str) -> str:
    """Of the output's end, since configure reports much that is not found, and flags have "error" in them."""
    lines = output.splitlines()[-5 * _LOG_LINES :]
    for before, line in zip(["", *lines], lines, strict=False):
        if re.search(r"\berror:|^CMake Error|: not found$|No such file", line):
            return line[:300]
        # make names only the target; the reason is what the recipe last said.
        if re.match(r"g?make\S* \*\*\*", line):
            return (before if "Error" in line and before else line)[:300]
    return ""
