"""Builds the measured program from source."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from benchreport.api import (
    Caution,
    Check,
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
from benchreport_plugins.treatments.build.cache import Cache, digest
from benchreport_plugins.treatments.build.commands import run_commands
from benchreport_plugins.treatments.build.options import BuildOptions
from benchreport_plugins.treatments.build.pgo import ClangProfile, GccProfile
from benchreport_plugins.treatments.build.proof import Built, inspect_build
from benchreport_plugins.treatments.build.scripts import list_modules, watch_reads
from benchreport_plugins.treatments.build.sources import Source, local_identity, staged
from benchreport_plugins.treatments.build.toolchain import Toolchain

_HASH_TREE = """
cd -- "$1" && { find . -type f -exec sha256sum {} + && find . -type l -printf '%p %l\\n'; } | sort | sha256sum
"""
_FRESH_TREE = """
rm -rf -- "$2/source" "$2/prefix" && mkdir -- "$2/prefix" &&
    cp -a -- "$1/." "$2/source" && chmod -R u+w "$2/source" && cd -- "$2/source" && shift 2 && rm -rf -- "$@"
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

    def among(self, others: Sequence[Self]) -> Self:
        """Beside a revision, what git ignores would be there for one side alone."""
        is_folder = self.options.source and not self.options.revision
        if is_folder and self.options.clean is None and any(other.options.revision for other in others):
            return type(self)(self.options.model_copy(update={"clean": True}))
        return self

    def factors(self) -> Mapping[str, str]:
        options = self.options
        origin = options.debian or options.git or options.source or ""
        return {
            "source": re.split(r"[/:]", origin.rstrip("/"))[-1],
            "revision": options.revision or ("working tree" if options.is_working_tree else "HEAD"),
            "compiler": options.compiler or "gcc",
            "opt": options.level or "default",
            "flags": re.sub(r"(?<!\S)-O\w*\s*", "", options.flags).strip() or "none",
            "align": str(options.align or "default"),
            **{switch: as_text(getattr(options, switch)) for switch in ("lto", "native", "pgo")},
        }

    def examine(self, shell: Shell) -> Sequence[Problem]:
        return Toolchain(shell, self.options).problems()

    def identity(self) -> str:
        return local_identity(self.options)

    def install_seconds(self) -> float:
        return 25 if self.options.pgo else 8

    def install(self, workspace: Workspace, training: Training) -> None:
        shell, options = workspace.shell, self.options
        toolchain, cache = Toolchain(shell, options), Cache(shell)
        for problem in toolchain.problems():
            raise MeasurementError(f"{problem.text} `benchreport doctor --fix` installs it.")
        with staged(shell, cache, options, workspace.scratch) as source:
            inputs = [source.identity, options.commands, toolchain.identity(), toolchain.env(), options.align]
            key = digest([*inputs, training.identity if options.pgo else None])
            with cache.entry(f"builds/{key}") as entry:
                folder, self._prefix = entry.folder, f"{entry.folder}/prefix"
                if entry.complete:
                    workspace.log(f"# Build {key} was in the cache.")
                elif options.pgo:
                    entry.finish(self._build_with_profile(workspace, toolchain, source, folder, training))
                else:
                    self._build(
                        workspace, source, folder, toolchain.env() | self._reusing(shell, cache, folder)
                    )
                    entry.finish("")
                shell.script('rm -rf -- "$1/source"', folder, timeout=options.timeout)
                checks = [Check("profile", "passed", entry.note())] if options.pgo else []
                # Two commits that build the same files can't differ.
                is_from_git = options.revision or options.is_working_tree
                installed = (
                    shell.script(_HASH_TREE, self._prefix, timeout=options.timeout) if is_from_git else ""
                )
        if not entry.complete:
            cache.trim()
        facts = {"source": source.description, "flags": " ".join(toolchain.flags()) or "the project's own"}
        facts |= {"trained on": training.description} if options.pgo else {}
        cautions = [
            Caution("no-submodule", text, "early", "A submodule was left out") for text in _left_out(source)
        ]
        self._built = Built(options, folder, key, source.identity, installed[:64])
        self._known = Inspection(facts, checks, cautions=cautions)
        self._proofs: dict[tuple[str, ...], Inspection] = {}

    @contextmanager
    def apply(self, workspace: Workspace) -> Iterator[Setup]:
        # Not before now, since another variant may have run the same build.
        if not self._proofs:
            watch_reads(workspace.shell, self._built.folder, workspace.scratch)
        yield replace(workspace.setup, prefix=self._prefix)

    def prove(self, workspace: Workspace, process: LiveProcess) -> Inspection:
        # A build in the cache never changes, and reading a large one can take longer than its test.
        if (seen := (process.executable, *process.files, *process.arguments)) not in self._proofs:
            self._proofs[seen] = inspect_build(workspace.shell, process, self._built, workspace.scratch)
        found, known = self._proofs[seen], self._known
        facts, checks = {**known.facts, **found.facts}, [*found.checks, *known.checks]
        return replace(found, facts=facts, checks=checks, cautions=known.cautions)

    def _reusing(self, shell: Shell, cache: Cache, folder: str) -> dict[str, str]:
        """Revisions of one repository share most of their objects."""
        if not ((self.options.revision or self.options.is_working_tree) and shell.which("ccache")):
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
        shell, options = workspace.shell, self.options
        shell.script(_FRESH_TREE, source.folder(), folder, *source.foreign, timeout=options.timeout)
        env = env | {"PREFIX": self._prefix} | ({"ALIGN": str(options.align)} if options.align else {})
        try:
            run_commands(workspace, options, f"{folder}/source", env)
        except MeasurementError as error:
            raise MeasurementError(" ".join([str(error), *_left_out(source)]), error.log) from None
        if not shell.output("ls", "-A", self._prefix):
            raise MeasurementError("The build installed nothing. Make its commands install into $PREFIX.")
        list_modules(shell, folder)


def _left_out(source: Source) -> list[str]:
    return [f"The submodule {path} was left out: {why}" for path, why in source.left_out.items()]
